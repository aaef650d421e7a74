"""What every request must pass, and the headers that every answer gets."""

import re
import secrets

from fastapi import HTTPException
from fastapi.datastructures import Headers
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BODY_BYTES = 2_000_000
TOO_LARGE = f"The request is over {MOST_BODY_BYTES:,} bytes. Send fewer rows at a time."
LINEAGE_PATH = "/api/v1/lineage"
NOT_RECEIVING = "This server takes no lineage events. Start it with a token in DBML_LINEAGE_TOKEN."
LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
# Plotly adds its rules to an empty <style> element. This is the hash of nothing.
EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {EMPTY_STYLE}; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """With a token, the API needs it. Without one, only requests addressed to this machine by name get in."""

    def __init__(self, app: ASGIApp, token: str | None, lineage_token: str | None = None) -> None:
        self.app, self.token, self.lineage_token = app, token, lineage_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        is_api = scope["path"].startswith("/api/")
        received_bytes = 0

        async def receive_limited() -> Message:
            # A chunked body declares no length.
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > MOST_BODY_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS | {"Cache-Control": "no-store" if is_api else "no-cache"})
            await send(message)

        if scope["path"] == LINEAGE_PATH:
            # Writing has a token of its own, and the route has its own limits.
            refusal = (
                _lacks(Headers(scope=scope), self.lineage_token) if self.lineage_token else _problem(404, NOT_RECEIVING)
            )
            await (refusal or self.app)(scope, receive, send_with_headers)
            return
        answer = self._refusal(Headers(scope=scope), is_api) or self.app
        await answer(scope, receive_limited, send_with_headers)

    def _refusal(self, headers: Headers, is_api: bool) -> JSONResponse | None:
        # A page elsewhere can point a name of its own at 127.0.0.1, and would then count as the same origin.
        if not self.token and not LOOPBACK_HOST.fullmatch(headers.get("host", "")):
            return _problem(400, "Without a token, dbml answers only as localhost. Set DBML_WEB_TOKEN for other names.")
        if self.token and is_api and (refusal := _lacks(headers, self.token)):
            return refusal
        length = headers.get("content-length", "0")
        if length.isdecimal() and float(length) > MOST_BODY_BYTES:
            return _problem(413, TOO_LARGE)
        # A page elsewhere may post a form without asking, but not JSON.
        has_body = length != "0" or "transfer-encoding" in headers
        if has_body and headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return _problem(415, "The body must be JSON. Send it with Content-Type: application/json.")
        return None


def _lacks(headers: Headers, token: str) -> JSONResponse | None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), token.encode()):
        return None
    message = "The token is missing or wrong. Send it as Authorization: Bearer TOKEN."
    return _problem(401, message, {"WWW-Authenticate": "Bearer"})


def _problem(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)
