"""Calls a WSGI application directly, which keeps its routing and middleware and costs no test client."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from typing import Any

from ..core.observation import Response
from .http import CLIENT, HOST, Request

_MAX_BODY_BYTES = 2_000_000


def send(application: Callable[..., Any], request: Request) -> Response:
    response = Response("", [], "")
    body = bytearray()

    def start_response(status: str, headers: list[tuple[str, str]], _error: Any = None) -> Callable[[bytes], None]:
        response.status, response.headers = status, headers
        return body.extend

    chunks = application(_environ(request), start_response)
    try:
        for chunk in chunks:
            body += chunk
            if len(body) > _MAX_BODY_BYTES:
                break
    finally:
        if hasattr(chunks, "close"):
            chunks.close()
    response.body = body.decode("utf-8", "replace")
    return response


def _environ(request: Request) -> dict[str, Any]:
    environ = {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": request.path.decode("latin-1"),
        "QUERY_STRING": request.query,
        "SERVER_NAME": HOST,
        "SERVER_PORT": "443",
        "SERVER_PROTOCOL": "HTTP/1.1",
        "REMOTE_ADDR": CLIENT,
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "https",
        "wsgi.input": io.BytesIO(request.body),
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": False,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }
    for name, value in request.headers:
        key = name.upper().replace("-", "_")
        environ[key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"] = value
    return environ
