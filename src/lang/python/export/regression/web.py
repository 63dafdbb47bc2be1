"""Sends one request straight to a WSGI or ASGI application."""

from __future__ import annotations

import asyncio
import importlib
import inspect
import io
import json
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode
from wsgiref.util import setup_testing_defaults

from .case import Answer

Headers = list[tuple[str, str]]
CLIENT = "203.0.113.7"  # An outsider. Reserved for documentation.
LIFESPAN: dict[str, Any] = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": {}}


def prepare(found: Any) -> Any:
    return started(application_of(found))


def application_of(found: Any) -> Any:
    """The application, from itself, its factory or Django's settings."""
    if inspect.ismodule(found):
        script = Path("manage.py").read_text() if Path("manage.py").exists() else ""
        chosen = re.search(r"DJANGO_SETTINGS_MODULE\W+([\w.]+)", script)
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", chosen[1] if chosen else found.__name__)
        return importlib.import_module("django.core.wsgi").get_wsgi_application()
    parameters = inspect.signature(found).parameters.values() if inspect.isfunction(found) else None
    is_factory = parameters is not None and sum(one.default is one.empty for one in parameters) < 2
    application = found() if is_factory else found
    if type(application).__module__.startswith(("tornado", "aiohttp")):
        raise TypeError("the application is neither WSGI nor ASGI")
    return application


def started(application: Any) -> Any:
    if is_asgi(application):
        asyncio.set_event_loop(asyncio.new_event_loop())
        asyncio.get_event_loop().run_until_complete(start_asgi(application))
    return application


def is_asgi(application: Any) -> bool:
    return any(map(inspect.iscoroutinefunction, (application, application.__call__)))


def request(
    application: Any,
    method: str,
    path: str,
    *,
    query: dict[str, str] | None = None,
    headers: dict[str, str] | None = None,
    cookies: dict[str, str] | None = None,
    form: dict[str, str] | None = None,
    files: dict[str, tuple[str, str]] | None = None,
    document: Any = None,
    body: str | None = None,
) -> Answer:
    given = {name: re.sub("[\r\n]", "", text) for name, text in (headers or {}).items()}
    if cookies:
        kept = [pair for pair in given.get("Cookie", "").split("; ") if pair]
        own = {name: text for name, text in cookies.items() if all(not pair.startswith(f"{name}=") for pair in kept)}
        given["Cookie"] = "; ".join([*kept, *(f"{name}={cookie_text(text)}" for name, text in own.items())])
    head = [("Host", "localhost"), *given.items()]
    kind = "application/octet-stream"
    if files:
        kind, body = "multipart/form-data; boundary=regression-boundary", multipart(form or {}, files)
    elif form:
        kind, body = "application/x-www-form-urlencoded", urlencode(form, errors="surrogateescape")
    elif document is not None:
        kind, body = "application/json", json.dumps(document)
    content = (body or "").encode(errors="surrogateescape")
    if body is not None:
        head += [("Content-Type", kind), ("Content-Length", str(len(content)))]
    return exchange(application, method, path, urlencode(query or {}, errors="surrogateescape"), head, content)


def exchange(application: Any, method: str, path: str, query: str, head: Headers, content: bytes) -> Answer:
    parts = application, method, "/" + path.removeprefix("/"), query, head, content
    if is_asgi(application):
        return asyncio.get_event_loop().run_until_complete(send_asgi(*parts))
    return send_wsgi(*parts)


def cookie_text(text: str) -> str:
    data = text.encode(errors="surrogateescape")
    escaped = re.sub(rb"[^!#-+\--:<-\[\]-~]", lambda match: b"\\%03o" % match[0][0], data).decode()
    return text if escaped == text else f'"{escaped}"'


def multipart(form: dict[str, str], files: dict[str, tuple[str, str]]) -> str:
    def quoted(text: str) -> str:
        return '"' + re.sub("[\r\n]", "", text).replace("\\", "\\\\").replace('"', '\\"') + '"'

    parts = [(quoted(name), text) for name, text in form.items()]
    parts += [(f"{quoted(name)}; filename={quoted(file)}", text) for name, (file, text) in files.items()]
    start = "--regression-boundary\r\nContent-Disposition: form-data; name="
    return "".join(f"{start}{names}\r\n\r\n{text}\r\n" for names, text in parts) + "--regression-boundary--\r\n"


def on_the_wire(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def send_wsgi(application: Any, method: str, path: str, query: str, head: Headers, content: bytes) -> Answer:
    environ: dict[str, Any] = {"REQUEST_METHOD": method, "QUERY_STRING": query, "REMOTE_ADDR": CLIENT, "HTTPS": "on"}
    environ.update({"SCRIPT_NAME": "", "PATH_INFO": on_the_wire(path).decode("latin-1"), "SERVER_NAME": "localhost"})
    environ.update({"wsgi.input": io.BytesIO(content), "wsgi.errors": sys.stderr})
    for name, text in head:
        key = name.upper().replace("-", "_")
        environ[key if key.startswith("CONTENT_") else f"HTTP_{key}"] = on_the_wire(text).decode("latin-1")
    setup_testing_defaults(environ)
    answer, body = Answer(), bytearray()

    def start_response(status: str, headers: Headers, _error: Any = None) -> Any:
        answer.status, answer.headers = int(status[:3]), [*headers, (":status", status)]
        return body.extend

    for chunk in application(environ, start_response):
        body += chunk
    answer.status, answer.body = answer.status or 500, body.decode(errors="replace")
    return answer


async def start_asgi(application: Any) -> None:
    inbox: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    outbox: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    inbox.put_nowait({"type": "lifespan.startup"})
    # An application without a lifespan just ends or raises.
    LIFESPAN["task"] = asyncio.ensure_future(application(LIFESPAN, inbox.get, outbox.put))
    await asyncio.wait([LIFESPAN["task"], asyncio.ensure_future(outbox.get())], return_when=asyncio.FIRST_COMPLETED)


async def send_asgi(application: Any, method: str, path: str, query: str, head: Headers, content: bytes) -> Answer:
    scope: dict[str, Any] = {"type": "http", "asgi": {"version": "3.0"}, "http_version": "1.1", "scheme": "https"}
    scope.update(method=method, path=path, raw_path=quote(on_the_wire(path)).encode(), query_string=query.encode())
    scope.update(root_path="", client=(CLIENT, 50000), server=("localhost", 443), state=dict(LIFESPAN["state"]))
    scope["headers"] = [(name.lower().encode(), on_the_wire(text)) for name, text in head]
    inbox: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    inbox.put_nowait({"type": "http.request", "body": content, "more_body": False})
    answer = Answer(500)

    async def hear(message: dict[str, Any]) -> None:
        if message["type"] == "http.response.start":
            answer.status = message["status"]
            answer.headers = [(name.decode("latin-1"), text.decode("latin-1")) for name, text in message["headers"]]
        answer.body += message.get("body", b"").decode(errors="replace")

    await application(scope, inbox.get, hear)
    return answer
