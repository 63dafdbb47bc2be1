"""Tells of each statement that comes to a database driver, whatever built it."""

from __future__ import annotations

import functools
import sqlite3
import sys
from collections.abc import Callable
from typing import Any

# Each is told the statement, its parameters and the driver's dialect.
listeners: list[Callable[[str, Any, str | None], None]] = []

_RUNS = ("execute", "executemany", "executescript")
_RUNTIME = __name__.partition(".")[0]


def note(statement: str, parameters: Any, dialect: str | None) -> None:
    for listener in listeners:
        listener(statement, parameters, dialect)


def install() -> None:
    """SQLite's own trace leaves out a statement that names an unknown column, so its classes are extended."""
    connect: Callable[..., Any] = sqlite3.connect

    @functools.wraps(connect)
    def connect_watched(*args: Any, **kwargs: Any) -> Any:
        # The sixth is the factory.
        if len(args) < 6 and not _is_ours(sys._getframe(1)):
            kwargs["factory"] = _watched(kwargs.get("factory", sqlite3.Connection))
        return connect(*args, **kwargs)

    sqlite3.connect = sqlite3.dbapi2.connect = functools.partial(connect_watched)


def _is_ours(frame: Any) -> bool:
    # Moving a path into scratch is done on the target's behalf.
    while frame.f_globals.get("__name__") == f"{_RUNTIME}.services.outside_paths":
        frame = frame.f_back
    return bool(frame.f_globals.get("__name__", "").startswith(_RUNTIME))


@functools.cache
def _watched(factory: Any) -> Any:
    if not (isinstance(factory, type) and issubclass(factory, (sqlite3.Connection, sqlite3.Cursor))):
        return factory
    # A method that a subclass has replaced may check or change the statement, so ours goes beneath it.
    base = sqlite3.Connection if issubclass(factory, sqlite3.Connection) else sqlite3.Cursor
    if factory is not base:
        is_watched = issubclass(factory, _watched(base))
        bases = (factory, _watched(base))
        return factory if is_watched else type(factory.__name__, bases, {"__module__": factory.__module__})
    members: dict[str, Any] = {name: _noting(getattr(base, name)) for name in _RUNS}
    if base is sqlite3.Connection:
        members["cursor"] = _cursor
    return type(base.__name__, (base,), {**members, "__module__": base.__module__})


def _cursor(connection: sqlite3.Connection, factory: Any = sqlite3.Cursor) -> Any:
    return sqlite3.Connection.cursor(connection, _watched(factory))


def _noting(run: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(run)
    def noting(owner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if listeners and args and isinstance(args[0], str):
            note(args[0], args[1:], "sqlite")
        return run(owner, *args, **kwargs)

    return noting
