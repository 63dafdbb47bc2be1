"""Saves and restores the job's Redis."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Any

from ...hooks import state
from . import switchboard

# By database and key: the milliseconds that it has left, or 0 for ever, and its value as DUMP gives it.
Saved = dict[tuple[int, bytes], tuple[int, bytes]]

ASSUMPTION = "Redis is a private server that starts empty"
_CHANGES = re.compile(rb"rdb_changes_since_last_save:(\d+)")
_DATABASE = re.compile(rb"^db(\d+):", re.MULTILINE)
# Clients on this machine take far less for any command that does not block.
_TIMEOUT_SECONDS = 10


class _Connection:
    def __init__(self) -> None:
        self.stream, self._unread = switchboard.open_stream(), bytearray()
        self.stream.settimeout(_TIMEOUT_SECONDS)

    def run(self, commands: list[tuple[Any, ...]]) -> list[Any]:
        """In one round trip."""
        words = [[one if isinstance(one, bytes) else str(one).encode() for one in command] for command in commands]
        written = (b"*%d\r\n" % len(one) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in one) for one in words)
        self.stream.sendall(b"".join(written))
        replies = [self._reply() for _ in commands]
        if errors := [one for one in replies if isinstance(one, switchboard.ServerError)]:
            raise errors[0]
        return replies

    def _reply(self) -> Any:
        while (end := self._unread.find(b"\r\n")) < 0:
            self._receive()
        kind, line = chr(self._unread[0]), self._take(end)[1:]
        if kind == "*":
            return [self._reply() for _ in range(int(line))]
        if kind == "$":
            return None if int(line) < 0 else self._take(int(line))
        return int(line) if kind == ":" else switchboard.ServerError(line.decode()) if kind == "-" else line

    def _take(self, size: int) -> bytes:
        while len(self._unread) < size + 2:
            self._receive()
        taken = bytes(self._unread[:size])
        del self._unread[: size + 2]
        return taken

    def _receive(self) -> None:
        if not (chunk := self.stream.recv(1 << 16)):
            raise switchboard.ServerError("Redis closed the connection")
        self._unread += chunk


_connection: _Connection | None = None
_is_running = False
_saved: Saved = {}
# The server's count of writes when it last held what is saved.
_changes = 0
# Why it may hold something other than what is saved.
failure: str | None = None


def note_use() -> None:
    """Tells the call in progress what it rests on."""
    global _is_running
    _is_running = state.seen.opened_database = True
    state.seen.assume(ASSUMPTION)
    state.seen.unfaithful = state.seen.unfaithful or failure


@contextlib.contextmanager
def _noting_failure(undone: str) -> Iterator[None]:
    global failure
    try:
        yield
    except (switchboard.ServerError, OSError) as error:
        failure = failure or f"Redis could not be {undone} ({error})"


def _run(*commands: tuple[Any, ...]) -> list[Any]:
    global _connection
    connection, _connection = _connection or _Connection(), None
    replies = connection.run(list(commands))
    # One that was interrupted is not used again.
    _connection = connection
    return replies


def _count_changes() -> int:
    found = _CHANGES.search(_run(("INFO", "persistence"))[0])
    return int(found[1]) if found else -1


def _has_changed() -> bool:
    return _is_running and _count_changes() != _changes


def _dump() -> Saved:
    found: Saved = {}
    for database in map(int, _DATABASE.findall(_run(("INFO", "keyspace"))[0])):
        keys = sorted(_run(("SELECT", database), ("KEYS", "*"))[1])
        replies = _run(*((command, key) for key in keys for command in ("PTTL", "DUMP")))
        for key, left, value in zip(keys, replies[::2], replies[1::2]):
            found.update({(database, key): (max(left, 0), value)} if value is not None else {})
    return found


def _put_back() -> None:
    global _changes
    each = ((("SELECT", database), ("RESTORE", key, *kept)) for (database, key), kept in _saved.items())
    # FLUSHALL would set the count back in some releases, and a later write could then go unseen.
    used = map(int, _DATABASE.findall(_run(("INFO", "keyspace"))[0]))
    emptying = ((("SELECT", database), ("FLUSHDB",)) for database in used)
    _run(*(command for pair in (*emptying, *each) for command in pair))
    _changes = _count_changes()


def snapshot() -> Saved:
    global _saved, _changes
    with _noting_failure("saved"):
        notice_server()
        if _has_changed():
            _changes, _saved = _count_changes(), _dump()
    return _saved


def restore() -> bool:
    with _noting_failure("restored between calls"):
        has_changed = _has_changed()
        # A key that expires is no write, and a saved one must not run out in the middle of a search.
        if has_changed or any(left for left, _ in _saved.values()):
            _put_back()
        return has_changed
    return True


def load(saved: Saved) -> None:
    global _saved
    is_other, _saved = saved is not _saved, saved
    with _noting_failure("restored between calls"):
        if _is_running and (is_other or _has_changed()):
            _put_back()


def recall(saved: Saved) -> None:
    """Fills a new server with what another held."""
    global _is_running
    _is_running = _is_running or bool(saved)
    load(saved)


def notice_server() -> None:
    """Another process may have been the first to connect."""
    global _is_running
    _is_running = _is_running or switchboard.is_running(switchboard.REDIS)


def undo_worker() -> None:
    notice_server()
    if _is_running:
        _put_back()


def growth() -> int | None:
    """None if nothing has changed."""
    now = _saved
    with _noting_failure("read"):
        now = _dump() if _has_changed() else _saved
    is_same = now.keys() == _saved.keys() and all(now[key][1] == _saved[key][1] for key in now)
    return None if is_same else len(now) - len(_saved)


def content() -> str:
    with _noting_failure("read"):
        return repr(_dump()) if _is_running else ""
    return ""


def _forget_connection() -> None:
    global _connection
    _connection = None


os.register_at_fork(after_in_child=_forget_connection)
