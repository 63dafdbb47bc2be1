"""Gives the target the environment variables that it needs to start, without any of the user's."""

from __future__ import annotations

import contextlib
import os
import re
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import workspace
from . import redis

_EXAMPLE = re.compile(r"\.?env[._-](example|sample|template|temp|dist)")
_ASSIGNMENT = re.compile(r"^\s*(?:export\s+)?([A-Z][A-Z0-9_]*)\s*=\s*[\"']?([^\"'\r\n#]*)", re.MULTILINE)
_SECRET = re.compile(r"KEY|TOKEN|PASS|SECRET")
# An example's debug mode is not how the application is deployed.
_SWITCH = re.compile(r"DEBUG|TEST|DEV|ENV$")
_SCHEMES = {"REDIS": "redis", "BROKER": "redis", "MONGO": "mongodb"}

assumptions: list[str] = []


def _made_up(name: str) -> str:
    """Different at each import, so that no input can come to depend on it."""
    if "DATABASE" in name and name.endswith(("URL", "URI")):
        return f"sqlite:///{workspace.scratch}/tmp/database.sqlite3"
    if name.endswith(("URL", "URI")):
        scheme = next((scheme for word, scheme in _SCHEMES.items() if word in name), "http")
        return f"{scheme}://service.invalid/" + {"redis": "0", "mongodb": "data"}.get(scheme, "")
    if name.endswith("PORT") and "REDIS" in name:
        return str(redis.PORT)
    return "1" if name.endswith(("PORT", "TIMEOUT", "SECONDS", "MINUTES")) else secrets.token_hex(16)


def _read_examples(folder: Path) -> None:
    for above in (folder, *folder.parents):
        if not workspace.is_within(str(above), workspace.root):
            break
        for path in sorted(path for path in above.iterdir() if _EXAMPLE.fullmatch(path.name) and path.is_file()):
            for name, text in _ASSIGNMENT.findall(path.read_text(errors="replace")):
                if not _SWITCH.search(name):
                    is_usable = text.strip() and not _SECRET.search(name) and "DATABASE" not in name
                    os.environ.setdefault(name, text.strip() if is_usable else _made_up(name))
            assumptions.append(f"the environment is as in {workspace.relative(str(path))}, with other secrets")


@contextlib.contextmanager
def supplied(folder: Path) -> Iterator[None]:
    """While the target is imported, `os.environ[name]` in its own code finds a value."""
    _read_examples(folder)
    kind: Any = type(os.environ)
    look_up = kind.__getitem__

    def look_up_or_make(environment: Any, name: str) -> Any:
        try:
            return look_up(environment, name)
        except KeyError:
            caller = sys._getframe(1)
            if (
                environment is not os.environ
                or not workspace.is_target(caller.f_code.co_filename)
                or _SWITCH.search(name)
            ):
                raise
        environment[name] = _made_up(name)
        assumptions.append(f"the environment variable {name} is set, to a made-up value")
        return look_up(environment, name)

    kind.__getitem__ = look_up_or_make
    try:
        yield
    finally:
        kind.__getitem__ = look_up
