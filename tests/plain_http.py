"""Gradio's plain HTTP protocol: post the arguments, then read the result as a stream of events."""

import json
import urllib.request


def post(address, endpoint, arguments, client=""):
    """Start a request, and give the address of its result."""
    body = {"data": arguments}
    url = f"{address}gradio_api/call/{endpoint}"
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"Content-Type": "application/json", "X-Playground-Client": client}
    )
    with urllib.request.urlopen(request, timeout=600) as posted:
        return f"{url}/{json.load(posted)['event_id']}"


def send(address, endpoint, arguments, client=""):
    """The open stream of a request. Closing it hangs up."""
    return urllib.request.urlopen(post(address, endpoint, arguments, client), timeout=600)


def answer(stream):
    with stream:
        return json.loads([line for line in stream if line.startswith(b"data:")][-1].removeprefix(b"data:"))[0]


def call(address, endpoint, arguments, client=""):
    return answer(send(address, endpoint, arguments, client))
