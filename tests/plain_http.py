"""Gradio's plain HTTP protocol: post the arguments, then read the result as a stream of events."""

import json
import urllib.request


def send(address, endpoint, arguments, client=""):
    """The open stream of a request. Closing it hangs up."""
    body = {"data": arguments}
    url = f"{address}gradio_api/call/{endpoint}"
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"Content-Type": "application/json", "X-Playground-Client": client}
    )
    with urllib.request.urlopen(request, timeout=600) as posted:
        event = json.load(posted)["event_id"]
    return urllib.request.urlopen(f"{url}/{event}", timeout=600)


def call(address, endpoint, arguments, client=""):
    with send(address, endpoint, arguments, client) as stream:
        return json.loads([line for line in stream if line.startswith(b"data:")][-1].removeprefix(b"data:"))[0]
