"""Whether plain Atheris brings any text past one guard to the sink: `plain_guards.py ROUTE SECONDS`.

It is told every parameter's name, and the sink need only run with input.
"""

from __future__ import annotations

import os
import sys
import time
from typing import NoReturn

import atheris

with atheris.instrument_imports(include=["app"]):
    from app import app

route, deadline = f"/{sys.argv[1]}", time.monotonic() + float(sys.argv[2])
client = app.test_client()
app.logger.disabled = True


def leave(*, has_passed: bool) -> NoReturn:
    os.write(2, f"\nfigure={int(has_passed)}".encode())
    os._exit(1)


def test_one_input(data: bytes) -> None:
    fields = data.decode("utf-8", "ignore").split("\x1f")
    if route == "/nested_json":
        client.post(route, data=data, content_type="application/json")
    else:
        client.get(route, query_string=dict(zip(("q", "key", "a", "b", "mode", "port"), fields)))
    if time.monotonic() > deadline:
        leave(has_passed=False)


os.system = lambda command: 0 if command == "echo " else leave(has_passed=True)
atheris.Setup(["plain", "-verbosity=0", "-max_len=512", "-seed=1"], test_one_input)
atheris.Fuzz()
