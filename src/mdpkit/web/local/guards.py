"""Keeps other sites out. Any page in the browser can send requests to a local port, or point its own name at it."""

import re

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mdpkit.web.limits import MOST_REQUEST_BYTES
from mdpkit.web.page_files import CONTENT_POLICY

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)  # at any port, so that a tunnel works

PAGE_HEADERS = {
    "Content-Security-Policy": f"{CONTENT_POLICY}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def guarded(app: ASGIApp) -> ASGIApp:
    """The application, for requests from its own page alone."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(scope["method"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (app if refusal is None else refusal)(scope, receive, send)

    return guard


def _refusal(method: str, headers: Headers) -> PlainTextResponse | None:
    if not _LOCAL_HOST.fullmatch(host := headers.get("host", "")):
        return PlainTextResponse("The workbench answers only at 127.0.0.1 or localhost.", 403)
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return PlainTextResponse("The workbench answers only its own page.", 403)
    if method != "POST":
        return None
    if headers.get("content-type", "").partition(";")[0] != "application/json":  # which no form can send
        return PlainTextResponse("A request must be JSON.", 415)
    if "transfer-encoding" in headers or not (length := headers.get("content-length", "")).isdecimal():
        return PlainTextResponse("A request must state its length.", 411)
    if int(length) > MOST_REQUEST_BYTES:
        return PlainTextResponse(f"The request is over the limit of {MOST_REQUEST_BYTES >> 20} MiB.", 413)
    return None
