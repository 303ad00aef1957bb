"""A server on 127.0.0.1 that reads the constraint fields of vLLM or SGLang, and ignores any other."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import playground as pg

FREE = "Sure, here you are."
_READS = {
    "vllm": lambda body: (
        body.get("structured_outputs", {}).get("regex"),
        body.get("structured_outputs", {}).get("grammar"),
    ),
    "sglang": lambda body: (body.get("regex"), body.get("ebnf")),
}


class StandIn:
    """It answers with a sample of the constraint, a character to a token, and gives logprobs from after its mask.

    `answer`, if set, takes the handler and writes the reply to each POST itself.
    """

    def __init__(self):
        self.owner, self.answer, self.bodies, self.keys, self.paths = "vllm", None, [], set(), []
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                stand_in.paths.append(self.path)
                self.reply(200, {"data": [{"id": "m", "owned_by": stand_in.owner}]})

            def do_POST(self):
                stand_in.bodies.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                stand_in.keys.add(self.headers["Authorization"])
                return stand_in.answer(self) if stand_in.answer else self.reply(200, stand_in.completion(body))

            def reply(self, status, content, **headers):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write((content if isinstance(content, str) else json.dumps(content)).encode())

            def log_message(self, *arguments):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *arguments: None  # a client that hangs up
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def completion(self, body):
        regex, grammar = _READS.get(self.owner, lambda body: (None, None))(body)
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        constraint = pg.Regex(regex) if regex else pg.Grammar(grammar) if grammar else schema and pg.JsonSchema(schema)
        return completion(constraint.samples(1)[0] if constraint else FREE, with_logprobs=True)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.server.shutdown()
        self.server.server_close()


def completion(text, finish="stop", with_logprobs=False, **message):
    masked = {"token": "The", "logprob": -9999.0}
    tokens = [{"token": c, "logprob": 0.0, "top_logprobs": [{"token": c, "logprob": 0.0}, masked]} for c in text or ""]
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    return {
        "object": "chat.completion",
        "choices": [choice | {"logprobs": {"content": tokens} if with_logprobs else None}],
    }
