"""Has the libraries do their first-time work in the server, so that no fork repeats it. No target code runs."""

from __future__ import annotations

import contextlib
import importlib
import sys

# Imported only when the first request needs them.
_LATE_IMPORTS = ("encodings.idna", "encodings.unicode_escape", "_strptime")


def warm_libraries() -> None:
    for name in _LATE_IMPORTS:
        importlib.import_module(name)
    if jinja2 := sys.modules.get("jinja2"):
        # Its lexer's patterns are compiled once for all environments with the usual delimiters.
        with contextlib.suppress(Exception):
            jinja2.Environment().parse("{{ a }}")
