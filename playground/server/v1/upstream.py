"""Forward the routes under `/v1` to the one server that was named at the start, and list each exchange.

Bodies pass as they are, a piece at a time. A copy is kept on the side, and is handed over once the client has it all.
"""

import re
import secrets
from dataclasses import dataclass, field
from functools import partial
from urllib.request import getproxies, proxy_bypass

import anyio
import httpx
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from playground.errors import PlaygroundError
from playground.limits import current_limits
from playground.models.remote.endpoint import cause_of, http_url
from playground.server.exchange import keys_among
from playground.server.exchanges import Exchanges
from playground.server.v1.errors import error_body

_METHODS = {"/models": "GET", "/chat/completions": "POST", "/completions": "POST"}
_ROUTE_AT_END = re.compile(r"(?:/chat/completions|/completions|/models)\Z")
_TIMEOUTS = httpx.Timeout(None, connect=10).as_dict()  # how long an answer may take is for the client to say

# These are about the hop to us. A browser also sends the cookies of every other app on this host.
_HEADERS_HELD_BACK = re.compile(
    rb"host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|content-length|accept-encoding"
    rb"|cookie|origin|referer|forwarded|(?:proxy|sec|x-forwarded|x-playground)-.*"
)
# No other header comes back, so an upstream can't set cookies or access rules for the page's address.
_HEADERS_PASSED_BACK = re.compile(
    rb"content-type|cache-control|www-authenticate|retry-after(?:-ms)?|x-should-retry|openai-.*"
    rb"|.*rate-?limit.*|.*request-?id"
)
# Whatever the upstream sends, a browser must not run it as a part of the page.
_NEVER_A_PAGE = [(b"content-security-policy", b"sandbox"), (b"x-content-type-options", b"nosniff")]


def upstream_address(url: str) -> str:
    """What a client would have as its `base_url`. An address with no path gets `/v1`."""
    parsed = http_url(url)
    if parsed is None:
        raise PlaygroundError("The upstream must be a server's address, such as http://localhost:8000/v1.")
    if parsed.userinfo or parsed.query:
        raise PlaygroundError("The upstream's address can't hold a password or a query. Your client sends its own.")
    path = parsed.path.rstrip("/")
    base_path = _ROUTE_AT_END.sub("", path) if path else "/v1"
    return str(parsed.copy_with(path=base_path, fragment=None)).rstrip("/")


def forwarding_routes(address: str, exchanges: Exchanges) -> list[Route]:
    upstream = Upstream(address, _transport_to(httpx.URL(address)), exchanges)
    return [Route(f"/v1{route}", Forwarder(upstream, route), methods=[method]) for route, method in _METHODS.items()]


def _transport_to(address: httpx.URL) -> httpx.AsyncHTTPTransport:
    """A bare transport follows no redirect, keeps no cookie, reads no `.netrc`, and logs no address with its query."""
    if address.scheme == "http":
        # Connecting costs little here, and a kept connection may be closed by the server just as it is used again.
        return httpx.AsyncHTTPTransport(limits=httpx.Limits(max_connections=None, max_keepalive_connections=0))
    # The system's proxy only tunnels HTTPS, so it doesn't see the key.
    proxy = None if proxy_bypass(address.host) else getproxies().get("https")
    return httpx.AsyncHTTPTransport(limits=httpx.Limits(max_connections=None), proxy=proxy)


@dataclass(frozen=True)
class Upstream:
    address: str
    transport: httpx.AsyncHTTPTransport
    exchanges: Exchanges
    # Our mark on what we send, by which a request that comes round to us again is known.
    via: str = field(default_factory=lambda: f"1.1 playground-{secrets.token_hex(4)}")


@dataclass
class Copy:
    """What the client has been sent so far."""

    most_bytes: int
    status: int | None = None
    body: bytearray = field(default_factory=bytearray)
    note: str = "The client hung up."  # until the reply has ended

    def extend(self, piece: bytes) -> None:
        if len(self.body) <= self.most_bytes:
            self.body += piece


class Forwarder:
    """The ASGI app of one route."""

    def __init__(self, upstream: Upstream, route: str) -> None:
        self.upstream = upstream
        self.url = upstream.address + route
        # A character has up to four bytes, so a copy that was cut short is always too long for the list as well.
        self.most_bytes = 4 * current_limits().reply_megabytes * 10**6

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            body = await request.body()
        except ClientDisconnect:
            return
        copy = Copy(self.most_bytes)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_cancel_on_hang_up, receive, tasks.cancel_scope)
            await self._forward(request, body, copy, send)
            tasks.cancel_scope.cancel()
        if request.method == "POST":
            keys = keys_among(request.headers.items(), request.query_params.multi_items())
            note = "" if _has_last_event(copy.body) else copy.note
            self.upstream.exchanges.add(self.url, body, copy.status, copy.body, keys=keys, note=note)

    async def _forward(self, request: Request, body: bytes, copy: Copy, send: Send) -> None:
        fail = partial(_send_bad_gateway, request, copy, send)
        if self.upstream.via in ",".join(request.headers.getlist("via")):
            return await fail(f"The upstream {self.upstream.address} leads back to this playground.")
        try:
            response = await self.upstream.transport.handle_async_request(self._outgoing(request, body))
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            return await fail(f"The playground got no answer from its upstream {self.url}: {_why(error)}.")
        try:
            if response.has_redirect_location:
                # If the client were told, it would follow, and might take its key along.
                target = response.headers["location"].partition("?")[0][:200]
                await fail(f"The upstream redirects to {target}, and no redirect is followed. Give it as --upstream.")
            else:
                await _relay(response, copy, send)
        finally:
            with anyio.CancelScope(shield=True):
                await response.aclose()

    def _outgoing(self, request: Request, body: bytes) -> httpx.Request:
        headers = [(name, value) for name, value in request.headers.raw if not _HEADERS_HELD_BACK.fullmatch(name)]
        headers.append((b"accept-encoding", b"identity"))  # a compressor would hold a stream's events back
        headers.append((b"via", self.upstream.via.encode()))
        url = httpx.URL(self.url, query=request.scope["query_string"] or None)
        return httpx.Request(request.method, url, headers=headers, content=body, extensions={"timeout": _TIMEOUTS})


async def _cancel_on_hang_up(receive: Receive, work: anyio.CancelScope) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    work.cancel()


async def _relay(response: httpx.Response, copy: Copy, send: Send) -> None:
    headers = [(name.lower(), value) for name, value in response.headers.raw]
    passed = [(name, value) for name, value in headers if _HEADERS_PASSED_BACK.fullmatch(name)]
    copy.status = response.status_code
    await send({"type": "http.response.start", "status": response.status_code, "headers": passed + _NEVER_A_PAGE})
    try:
        async for piece in response.aiter_bytes():
            await send({"type": "http.response.body", "body": piece, "more_body": True})
            copy.extend(piece)
    except (httpx.HTTPError, OSError) as error:
        # With no last message our connection is cut too, so the client can't take half a reply for a whole one.
        copy.note = f"The upstream broke off: {_why(error)}."
        return
    copy.note = ""
    await send({"type": "http.response.body"})


async def _send_bad_gateway(request: Request, copy: Copy, send: Send, message: str) -> None:
    response = JSONResponse(error_body(message, 502, code="upstream_failed"), status_code=502)
    copy.status = 502
    copy.extend(bytes(response.body))
    copy.note = ""
    await response(request.scope, request.receive, send)


def _why(error: Exception) -> str:
    """A complaint about what we were to send would quote it, and that may be the key."""
    if isinstance(error, httpx.LocalProtocolError | httpx.InvalidURL):
        return "a header or the query of the request can't be sent"
    return cause_of(error).rstrip(".")


def _has_last_event(body: bytearray) -> bool:
    """A client may hang up as soon as it has read this, a moment before the stream ends."""
    return body[-32:].rstrip().endswith(b"data: [DONE]")
