"""Middleware that lets in only the requests of the workbench's own page, up to a size."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from casewright.core import limits

_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
_HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_TOO_LARGE = f"a request may have at most {limits.UPLOAD_BYTES // 10**6} MB"


class RequestFilter:
    def __init__(self, app: ASGIApp, port: int) -> None:
        names = ("127.0.0.1", "localhost")
        self._app = app
        self._hosts = {f"{name}:{port}" for name in names}.union(names if port == 80 else ())

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        origin = f"http://{headers.get('host')}"
        is_ours = headers.get("host") in self._hosts and headers.get("origin", origin) == origin
        is_linked = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if not is_ours or (is_linked and scope["path"] != "/"):
            return PlainTextResponse("only the workbench's own page may ask", 403)
        length = headers.get("content-length", "")
        if length.isdigit() and int(length) > limits.UPLOAD_BYTES:
            return PlainTextResponse(_TOO_LARGE, 413)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        size = 0

        async def receive_limited() -> Message:
            nonlocal size
            size += len((message := await receive()).get("body", b""))
            if size > limits.UPLOAD_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        return await (self._refusal(scope) or self._app)(scope, receive_limited, send_with_headers)
