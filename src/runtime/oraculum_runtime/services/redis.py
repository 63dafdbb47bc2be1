"""Stands in for a Redis server at the socket, so that it serves any client. fakeredis runs the commands."""

from __future__ import annotations

import contextlib
import errno
import functools
import io
import pickle
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import describe
from ..hooks import state
from . import redis_engine

PORT = 6379

# The number of a database, and a key in it.
_Key = tuple[int, bytes]


@dataclass(frozen=True)
class _Saved:
    values: dict[_Key, bytes] = field(default_factory=dict)
    # The seconds that keys have left. They pass only during a call, or a replay would find other keys.
    lifetimes: dict[_Key, float] = field(default_factory=dict)
    doubt: str | None = None


# What went wrong before any call.
assumptions: list[str] = []

_engine: Any = None
_snapshot = _Saved()
# When the first command since the snapshot came, from which its lifetimes count.
_woken_at: float | None = None
_is_written = False
# Why the content may not be what a real server's would.
_doubt: str | None = None
# pickle cannot find fakeredis's classes by name, and must not copy a database that a value refers to.
_shared: list[Any] = []


@functools.cache
def prepare() -> str | None:
    """Loads the stand-in, or says why there is none. The first connection does so, if nothing has before."""
    global _engine
    try:
        _engine = redis_engine.load()
    except Exception as error:
        return f"connections to Redis are refused, since its stand-in could not be loaded ({describe(error)})"
    return None


class Connection:
    def __init__(self, push: Callable[[bytes], object] | None = None) -> None:
        """`push` sends a subscriber what others publish. Without it, that comes with the next answer."""
        if failure := prepare():
            _admit(failure)
            raise ConnectionRefusedError(errno.ECONNREFUSED, failure)
        self._replies = _Replies(push)
        self._open()

    def _open(self) -> None:
        self._session = _engine.Session(_engine.server, self._replies.add, _note_write, _note_doubt)
        weakref.finalize(self, self._session.close)

    def answer(self, data: bytes) -> bytes:
        state.seen.assume("Redis is a stand-in that starts empty")
        state.seen.opened_database = True
        _wake()
        self._replies.is_awaited = True
        try:
            self._session.sendall(data)
        except Exception:
            # Its parser reads only what client libraries send, and does not survive anything else.
            self._replies.add(b"-ERR Protocol error\r\n")
            self._open()
            if not state.in_sink.get():
                _admit("the stand-in for Redis could not read a command")
        finally:
            self._replies.is_awaited = False
        if _doubt:
            _admit(_doubt)
        return self._replies.take()


class _Replies:
    def __init__(self, push: Callable[[bytes], object] | None) -> None:
        self._push, self._unsent = push, list[bytes]()
        self.is_awaited = False

    def add(self, reply: bytes) -> None:
        if self.is_awaited or self._push is None:
            self._unsent.append(reply)
            return
        # The subscriber has gone, or reads nothing. A real server drops it too.
        with contextlib.suppress(OSError):
            self._push(reply)

    def take(self) -> bytes:
        unsent, self._unsent = self._unsent, []
        return b"".join(unsent)


def _note_write() -> None:
    global _is_written
    _is_written = True


def _note_doubt(how: str) -> None:
    global _doubt
    _doubt = _doubt or f"the stand-in for Redis {how}"


def _admit(reason: str) -> None:
    """With or without input in the command: the target goes another way after an error, and may skip a check."""
    state.seen.assume(reason)
    state.seen.unfaithful = state.seen.unfaithful or reason
    if not state.is_in_call and reason not in assumptions:
        assumptions.append(reason)


class _Pickler(pickle.Pickler):
    def persistent_id(self, thing: Any) -> int | None:
        if not isinstance(thing, (type, _engine.Database)):
            return None
        _shared.extend([] if thing in _shared else [thing])
        return _shared.index(thing)


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, place: int) -> Any:
        return _shared[place]


def _frozen(value: Any) -> bytes:
    if isinstance(value, bytes):
        return b"=" + value
    _Pickler(stream := io.BytesIO()).dump(value)
    return stream.getvalue()


def _put_back(key: _Key, now: float) -> None:
    frozen = _snapshot.values[key]
    item = _engine.Item(frozen[1:] if frozen.startswith(b"=") else _Unpickler(io.BytesIO(frozen)).load())
    item.expireat = now + _snapshot.lifetimes[key] if key in _snapshot.lifetimes else None
    _engine.server.dbs[key[0]][key[1]] = item


def _wake() -> None:
    global _woken_at
    if _woken_at is None:
        _woken_at = time.time()
        for key in _snapshot.lifetimes:
            _put_back(key, _woken_at)


def _present(now: float) -> _Saved:
    if not _is_written:
        return _Saved(_snapshot.values, _snapshot.lifetimes, _doubt)
    with _engine.server.lock:
        items = {(number, key): one for number, keys in _engine.server.dbs.items() for key, one in list(keys.items())}
        lifetimes = {key: round(one.expireat - now, 3) for key, one in items.items() if one.expireat is not None}
        return _Saved({key: _frozen(one.value) for key, one in items.items()}, lifetimes, _doubt)


def snapshot() -> _Saved:
    global _snapshot, _woken_at, _is_written
    _snapshot, _woken_at, _is_written = _present(time.time()), None, False
    return _snapshot


def load(saved: _Saved) -> None:
    global _snapshot, _woken_at, _is_written, _doubt
    needs_filling = _is_written or saved.values is not _snapshot.values
    _snapshot, _woken_at, _is_written, _doubt = saved, None, False, saved.doubt
    if needs_filling and _engine is not None:
        with _engine.server.lock:
            for keys in _engine.server.dbs.values():
                keys.clear()
            for key in saved.values:
                _put_back(key, time.time())


def restore() -> bool:
    if _woken_at is None:
        return False
    has_changed = growth() is not None
    load(_snapshot)
    return has_changed


def content() -> str:
    return repr(_present(time.time()).values)


def growth() -> int | None:
    if not _is_written:
        return None
    present = _present(_woken_at or time.time())
    is_same = (present.values, present.lifetimes) == (_snapshot.values, _snapshot.lifetimes)
    return None if is_same else len(present.values) - len(_snapshot.values)
