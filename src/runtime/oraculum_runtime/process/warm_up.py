"""Has the libraries do their first-time work in the server, so that no fork repeats it. No target code runs."""

from __future__ import annotations

import contextlib
import importlib
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from ..core import workspace

# Imported only when the first request needs them.
_LATE_IMPORTS = ("encodings.idna", "encodings.unicode_escape", "_strptime")
_IMPORT = re.compile(rb"^[ \t]*(?:import ([\w.]+)|from (\w[\w.]*) import )", re.MULTILINE)
# They act when they are imported.
_NOT_INERT = frozenset({"antigravity", "this", "__main__", "gevent", "eventlet"})


def warm_libraries(flagged_files: Iterable[str]) -> None:
    for name in (*_LATE_IMPORTS, *_libraries_imported_by(flagged_files)):
        with contextlib.suppress(Exception, SystemExit):
            importlib.import_module(name)
    if jinja2 := sys.modules.get("jinja2"):
        # Its lexer's patterns are compiled once for all environments with the usual delimiters.
        with contextlib.suppress(Exception):
            jinja2.Environment().parse("{{ a }}")


def _libraries_imported_by(files: Iterable[str]) -> list[str]:
    """Inside functions, and by way of the project's modules that are imported there."""
    own_folders = [folder for folder in sys.path if workspace.is_within(os.path.abspath(folder), workspace.root)]
    pending = [Path(workspace.root, file) for file in sorted(set(files))]
    seen, libraries = set(sys.modules), []
    while pending:
        with contextlib.suppress(OSError):
            for name in (b"".join(found).decode() for found in _IMPORT.findall(pending.pop().read_bytes())):
                package = name.partition(".")[0]
                if name in seen or package in _NOT_INERT:
                    continue
                seen.add(name)
                homes = [one for one in own_folders for end in ("", ".py") if Path(one, package + end).exists()]
                pending += [
                    Path(home, name.replace(".", "/") + end) for home in homes for end in (".py", "/__init__.py")
                ]
                libraries += [] if homes else [name]
    return libraries
