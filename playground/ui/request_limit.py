"""Refuse a request that is too large before it is read into memory. Gradio caps only uploaded files."""

from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class _RequestLimit:
    def __init__(self, app: ASGIApp, megabytes: int) -> None:
        self.app, self.most_bytes = app, megabytes * 10**6
        self.refusal = f"The request is too large; the limit is {megabytes:,} MB."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        declared = dict(scope.get("headers", ())).get(b"content-length", b"")
        if declared.isdigit() and int(declared) > self.most_bytes:
            return await JSONResponse({"error": self.refusal}, status_code=413)(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.most_bytes:
                raise HTTPException(413, self.refusal)
            return message

        return await self.app(scope, counted, send)


def request_limit(megabytes: int) -> Middleware:
    return Middleware(_RequestLimit, megabytes=megabytes)
