"""Calls a second with no oracle: `plain_atheris.py KIND client|direct SECONDS`.

`client` is the usual harness: a test client, and every import instrumented.
`direct` is the least that a call can cost: no client, and only the target instrumented.
"""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import io
import logging
import os
import sys
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import atheris

kind, style, seconds = sys.argv[1], sys.argv[2], float(sys.argv[3])


def by_client(target: Any) -> Callable[[str], object]:
    if kind in ("flask", "page"):
        client = target.app.test_client()
    elif kind == "django":
        client = importlib.import_module("django.test").Client()
    else:
        client = importlib.import_module("fastapi.testclient").TestClient(target.app).__enter__()
    return lambda text: client.get("/search?title=" + quote(text))


def by_wsgi(target: Any) -> Callable[[str], object]:
    def call(text: str) -> None:
        environ = {"REQUEST_METHOD": "GET", "PATH_INFO": "/search", "QUERY_STRING": "title=" + quote(text)}
        server = {"SERVER_NAME": "localhost", "SERVER_PORT": "443", "wsgi.url_scheme": "https"}
        body = target.app({**environ, **server, "wsgi.input": io.BytesIO()}, lambda *_: None)
        b"".join(body)
        body.close()

    return call


def by_asgi(target: Any) -> Callable[[str], object]:
    loop = asyncio.new_event_loop()
    scope = {"type": "http", "method": "GET", "path": "/search", "headers": []}

    async def ignore(*_: object) -> None:
        return None

    return lambda text: loop.run_until_complete(
        target.app({**scope, "query_string": f"title={quote(text)}".encode()}, ignore, ignore)
    )


with atheris.instrument_imports(include=None if style == "client" else [f"with_{kind}"]):
    target = importlib.import_module(f"with_{kind}")
    way = by_client if style == "client" else by_asgi if kind == "fastapi" else by_wsgi
    call = target.search if kind == "function" else way(target)
# oraculum does not print the target's errors either.
logging.disable()
calls, started = 0, 0.0


def test_one_input(data: bytes) -> None:
    global calls, started
    with contextlib.suppress(Exception):
        call(data.decode("utf-8", "ignore"))
    calls, started = calls + 1, started or time.monotonic()
    if time.monotonic() - started >= seconds:
        os.write(2, f"\nfigure={calls / seconds}".encode())
        os._exit(1)


atheris.Setup(["plain", "-verbosity=0", "-max_len=512", "-len_control=0", "-seed=1"], test_one_input)
atheris.Fuzz()
