"""Calls a second on a Django project's signed-in page, with no oracle: `plain_signed_in.py MODULE PAGE SECONDS`."""

from __future__ import annotations

import importlib
import io
import os
import sys
import time
from urllib.parse import quote

import atheris

module, page, seconds = sys.argv[1], sys.argv[2], float(sys.argv[3])
path, _, parameter = page.partition("?")

with atheris.instrument_imports(include=[module.partition(".")[0]]):
    application = importlib.import_module(module).application
    importlib.import_module("django.core.management").call_command("migrate", verbosity=0)
    client = importlib.import_module("django.test").Client()
    client.force_login(importlib.import_module("django.contrib.auth").get_user_model().objects.create_user("visitor"))
cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in client.cookies.items())
statuses: list[str] = []


def call(text: str) -> None:
    environ = {"REQUEST_METHOD": "GET", "PATH_INFO": path, "QUERY_STRING": parameter + quote(text)}
    server = {"SERVER_NAME": "localhost", "SERVER_PORT": "443", "wsgi.url_scheme": "https", "HTTP_COOKIE": cookies}
    body = application({**environ, **server, "wsgi.input": io.BytesIO()}, lambda status, _: statuses.append(status))
    b"".join(body)
    body.close()


call("word")
if statuses != ["200 OK"]:
    raise SystemExit(f"the page answered {statuses}")
started = time.monotonic()


def test_one_input(data: bytes) -> None:
    call(data.decode("utf-8", "ignore"))
    if time.monotonic() - started >= seconds:
        os.write(2, f"\nfigure={len(statuses) / seconds}".encode())
        os._exit(1)


atheris.Setup(["plain", "-verbosity=0", "-max_len=512", "-len_control=0", "-seed=1"], test_one_input)
atheris.Fuzz()
