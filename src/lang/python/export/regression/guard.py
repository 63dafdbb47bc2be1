"""Keeps the project from doing harm: it starts no program, uses no network, and writes only in its copy."""

from __future__ import annotations

import contextlib
import importlib
import os
import subprocess
import sys
from typing import Any

PROGRAMS: list[list[str]] = []  # What the project tried to start.
IDLE_PROGRAM = [sys.executable, "-S", "-c", ""]
REFUSED_EVENTS = ("socket.connect", "socket.bind", "socket.send", "socket.gethostby", "socket.getaddrinfo", "os.kill")
# With how many of their first arguments are paths.
CHANGING_EVENTS = {
    **dict.fromkeys(("os.mkdir", "os.remove", "os.rmdir", "os.truncate", "os.chmod", "os.chown", "os.utime"), 1),
    **dict.fromkeys(("shutil.rmtree", "sqlite3.connect"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
}


def is_within(path: str, folder: str) -> bool:
    return os.path.commonpath([os.path.realpath(path), folder]) == folder


def scratch() -> str:
    """The temporary folder that holds the copy."""
    return os.environ["REGRESSION_SCRATCH"]


def confine() -> None:
    writable = scratch()

    def audit(event: str, given: tuple[Any, ...]) -> None:
        if event.startswith(REFUSED_EVENTS):
            raise PermissionError("the regression test allows no network and no signals")
        if event in ("os.exec", "os.posix_spawn", "os.spawn", "os.system") and given[1:2] != (IDLE_PROGRAM,):
            raise PermissionError("the regression test starts no program")
        writes = event == "open" and given[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC)
        for path in given[: 1 if writes else CHANGING_EVENTS.get(event, 0)]:
            name = "" if isinstance(path, int) else os.fsdecode(path).removeprefix("file:")
            if name not in ("", os.devnull) and not is_within(name, writable):
                raise PermissionError(f"the regression test allows no change to {name}")

    def start_idle(process: Any, args: Any, *positional: Any, **options: Any) -> None:
        words = [os.fsdecode(word) for word in (args if isinstance(args, (list, tuple)) else [args])]
        PROGRAMS.append(["sh", "-c", *words] if options.get("shell") else words)
        start(process, IDLE_PROGRAM, *positional[:1], **{**options, "shell": False, "executable": None, "cwd": None})

    def system(command: Any) -> int:
        PROGRAMS.append(["sh", "-c", os.fsdecode(command)])
        return 0

    def refuse(*_: Any, **__: Any) -> None:
        raise PermissionError("the regression test allows no database server")

    start: Any = subprocess.Popen.__init__
    subprocess.Popen.__init__ = start_idle  # type: ignore[assignment,method-assign]
    os.system = system
    sys.addaudithook(audit)
    # These connect from C, which raises no audit event.
    for name in ("psycopg2", "psycopg", "MySQLdb", "pyodbc"):
        with contextlib.suppress(ImportError):
            vars(importlib.import_module(name)).update(connect=refuse, Connect=refuse)
