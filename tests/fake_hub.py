"""A stand-in for the Hub on 127.0.0.1, whose one big file stalls half way. It serves any model's name."""

import contextlib
import http.server
import json
import threading

CONFIG = {"model_type": "llama", "hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 1}
FILES = ["config.json", "tokenizer.json", "model.safetensors"]
COMMIT, SIZE = "a" * 40, 40_000_000


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        is_weights, body = self.path.endswith(".safetensors"), json.dumps(CONFIG).encode()
        if any(name in self.path for name in self.server.unknown):
            return self.send_error(404)
        if "/tree/" in self.path:
            size = len(body)
            body = json.dumps([{"type": "file", "path": path, "size": size, "oid": COMMIT} for path in FILES]).encode()
        elif self.path.startswith("/api/models/"):  # as if the branch had just moved on
            body = json.dumps({"id": "test/model", "sha": "b" * 40}).encode()
        self.send_response(200)
        headers = {
            "Content-Length": SIZE if is_weights else len(body),
            "ETag": f'"{is_weights}"',
            "X-Repo-Commit": COMMIT,
        }
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET" and is_weights:
            self.server.started.set()
            with contextlib.suppress(OSError):
                self.wfile.write(bytes(SIZE // 2))
                self.rfile.read(1)
            self.server.hung_up.set()
        elif self.command == "GET":
            self.wfile.write(body)
        return None

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def stalling_hub(unknown=()):
    """`environment` points a process at it. It has none of the `unknown` names."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.started, hub.hung_up, hub.unknown = threading.Event(), threading.Event(), unknown
        address = f"http://127.0.0.1:{hub.server_port}"
        hub.environment = {"HF_ENDPOINT": address, "NO_PROXY": "127.0.0.1", "HF_HUB_DOWNLOAD_TIMEOUT": "600"}
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.shutdown()
