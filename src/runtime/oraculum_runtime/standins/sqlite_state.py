"""Puts SQLite databases back after each call, so that one input's rows do not meet the next."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from pathlib import Path
from typing import Any

from .. import state, workspace
from . import files

_LARGEST_BYTES = 16 << 20

_paths: set[str] = set()
_kept: dict[str, _Database] = {}


def install() -> None:
    state.listen("sqlite3.connect", _on_connect)


class _Database:
    def __init__(self, path: str) -> None:
        self.live = sqlite3.connect(path, timeout=0, check_same_thread=False)
        self.saved = sqlite3.connect(":memory:", check_same_thread=False)
        self.live.backup(self.saved, progress=_unless_locked)
        self.version = self._version()

    def _version(self) -> Any:
        return self.live.execute("PRAGMA data_version").fetchall()

    def put_back(self) -> None:
        if self._version() != self.version:
            self.saved.backup(self.live, progress=_unless_locked)
            self.version = self._version()


def _unless_locked(status: int, _left: int, _total: int) -> None:
    busy, locked = 5, 6
    if status in (busy, locked):
        raise sqlite3.OperationalError("the target holds a lock")


def _on_connect(arguments: tuple[Any, ...]) -> None:
    state.seen.opened_database = True
    with contextlib.suppress(TypeError, ValueError):
        path = os.path.abspath(os.fsdecode(arguments[0]))
        if path not in _paths and workspace.is_within(path, workspace.scratch) and not state.may_hold_input(path):
            _paths.add(path)
            # During a call, this is the last moment at which the file is as the call found it.
            if state.is_in_call:
                _apply_schema(path)
                _keep(path)


def _apply_schema(path: str) -> None:
    """A database that is still empty when a request needs it was meant to be made by hand, from `schema.sql`."""
    if path.endswith(":memory:") or (os.path.exists(path) and os.path.getsize(path)):
        return
    folder = Path.cwd()
    with files.unobserved(), contextlib.suppress(sqlite3.Error, OSError, StopIteration):
        schema = next(found for pattern in ("schema.sql", "*/schema.sql") for found in sorted(folder.glob(pattern)))
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.executescript(schema.read_text())
        state.seen.assume(f"the database is as {workspace.relative(str(schema))} makes it")


def _keep(path: str) -> None:
    with contextlib.suppress(sqlite3.Error, OSError):
        if 0 < os.path.getsize(path) <= _LARGEST_BYTES:
            _kept[path] = _Database(path)


def keep_as_is() -> None:
    """Makes the databases' present content what they are put back to."""
    for path in sorted(_paths):
        _keep(path)


def put_back() -> None:
    for database in _kept.values():
        with contextlib.suppress(sqlite3.Error):
            database.put_back()
