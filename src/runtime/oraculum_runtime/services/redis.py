"""Stands in for a Redis server at the socket, so that it serves any client. It knows the usual commands."""

from __future__ import annotations

import copy
import fnmatch
import io
from collections.abc import Callable
from typing import Any

from ..hooks import state

PORT = 6379
_OK = "OK"

_data: dict[bytes, Any] = {}
# The numbered databases. `_data` stands for one of them while a command runs.
_databases: dict[bytes, dict[bytes, Any]] = {}
_snapshot: dict[bytes, dict[bytes, Any]] = {}


def snapshot() -> Any:
    global _snapshot
    _snapshot = copy.deepcopy(_databases)
    return _snapshot


def load(saved: Any) -> None:
    global _snapshot
    _snapshot = saved
    restore()


def content() -> str:
    return repr(_databases)


def growth() -> int | None:
    now, then = (sum(map(len, one.values())) for one in (_databases, _snapshot))
    return None if _databases == _snapshot or now == then == 0 else now - then


def restore() -> bool:
    if _databases == _snapshot:
        return False
    _databases.clear()
    _databases.update(copy.deepcopy(_snapshot))
    return True


def _set(key: bytes, value: bytes, *options: bytes) -> str | None:
    if key in _data and b"NX" in map(bytes.upper, options):
        return None
    _data[key] = value
    return _OK


def _add(key: bytes, step: bytes = b"1") -> int:
    _data[key] = b"%d" % (int(_data.get(key, 0)) + int(step))
    return int(_data[key])


def _set_members(key: bytes, *pairs: bytes) -> int:
    _data.setdefault(key, {}).update(zip(pairs[::2], pairs[1::2]))
    return len(pairs) // 2


def _push(key: bytes, first: list[bytes], last: list[bytes]) -> int:
    _data[key] = [*first, *_data.get(key, ()), *last]
    return len(_data[key])


def _range(key: bytes, start: bytes, end: bytes) -> Any:
    return _data.get(key, [])[int(start) : int(end) + 1 or None]


_COMMANDS: dict[bytes, Callable[..., Any]] = {
    b"PING": lambda *_: "PONG",
    b"GET": _data.get,
    b"MGET": lambda *keys: list(map(_data.get, keys)),
    b"SET": _set,
    b"SETEX": lambda key, _, value: _set(key, value),
    b"PSETEX": lambda key, _, value: _set(key, value),
    b"SETNX": lambda key, value: int(bool(_set(key, value, b"NX"))),
    b"DEL": lambda *keys: sum(_data.pop(key, None) is not None for key in keys),
    b"EXISTS": lambda *keys: sum(key in _data for key in keys),
    **dict.fromkeys((b"EXPIRE", b"EXPIREAT", b"PEXPIRE", b"PEXPIREAT", b"PERSIST"), lambda key, *_: int(key in _data)),
    **dict.fromkeys((b"TTL", b"PTTL"), lambda key: -1 if key in _data else -2),
    b"SCAN": lambda _, *options: [
        b"0",
        fnmatch.filter(_data, dict(zip(options[::2], options[1::2])).get(b"MATCH", b"*")),
    ],
    b"KEYS": lambda pattern: fnmatch.filter(_data, pattern),
    b"INCR": _add,
    b"INCRBY": _add,
    b"DECRBY": lambda key, step: _add(key, b"%d" % -int(step)),
    b"HSET": _set_members,
    b"HMSET": lambda *words: _set_members(*words) and _OK,
    b"HGET": lambda key, name: _data.get(key, {}).get(name),
    b"HGETALL": lambda key: _data.get(key, {}),
    b"LPUSH": lambda key, *values: _push(key, list(values[::-1]), []),
    b"RPUSH": lambda key, *values: _push(key, [], list(values)),
    b"LRANGE": _range,
    **dict.fromkeys((b"LLEN", b"SCARD", b"HLEN"), lambda key: len(_data.get(key, ()))),
    b"SUNION": lambda *keys: list(dict.fromkeys(value for key in keys for value in _data.get(key, ()))),
    b"SADD": lambda key, *values: _push(key, [], [one for one in values if one not in _data.get(key, ())]),
    b"SMEMBERS": lambda key: _data.get(key, []),
    b"SISMEMBER": lambda key, value: int(value in _data.get(key, ())),
    b"PUBLISH": lambda *_: 0,
    **dict.fromkeys((b"AUTH", b"SELECT", b"CLIENT", b"WATCH", b"UNWATCH", b"LTRIM", b"QUIT"), lambda *_: _OK),
}


class Connection:
    def __init__(self) -> None:
        self._unread = b""
        self._database = b"0"
        self._protocol = 2
        self._transaction: list[Any] | None = None

    def answer(self, data: bytes) -> bytes:
        state.seen.assume("Redis is a stand-in that starts empty")
        state.seen.opened_database = True
        self._unread += data
        replies = []
        while (words := self._next_command()) is not None:
            replies.append(self._written(self._perform(words[0].upper(), words[1:])))
        return b"".join(replies)

    def _next_command(self) -> list[bytes] | None:
        stream = io.BytesIO(self._unread)
        try:
            words = [stream.read(int(stream.readline()[1:]) + 2)[:-2] for _ in range(int(stream.readline()[1:]))]
        except ValueError:
            return None
        whole = b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)
        if not words or not self._unread.startswith(whole):
            return None
        self._unread = self._unread[len(whole) :]
        return words

    def _perform(self, name: bytes, arguments: list[bytes]) -> Any:
        if name == b"HELLO":
            self._protocol = int(arguments[0]) if arguments else self._protocol
            return {b"server": b"redis", b"version": b"7.0.0", b"proto": self._protocol}
        if name in (b"MULTI", b"EXEC"):
            results, self._transaction = self._transaction, [] if name == b"MULTI" else None
            return _OK if name == b"MULTI" else results
        if name == b"SELECT" and arguments:
            self._database = arguments[0]
        _data.update(_databases.pop(self._database, {}))
        try:
            result = _COMMANDS[name](*arguments)
        except (KeyError, TypeError, ValueError, AttributeError):
            result = NotImplemented
        _databases.update({self._database: dict(_data)} if _data else {})
        _data.clear()
        if self._transaction is None:
            return result
        self._transaction.append(result)
        return "QUEUED"

    def _written(self, reply: Any) -> bytes:
        if reply is NotImplemented:
            return b"-ERR the stand-in does not know this command\r\n"
        if reply is None:
            return b"_\r\n" if self._protocol == 3 else b"$-1\r\n"
        if isinstance(reply, dict):
            members = [part for pair in reply.items() for part in pair]
            head = b"%%%d\r\n" % len(reply) if self._protocol == 3 else b"*%d\r\n" % len(members)
            return head + b"".join(map(self._written, members))
        if isinstance(reply, list):
            return b"*%d\r\n" % len(reply) + b"".join(map(self._written, reply))
        if isinstance(reply, bytes):
            return b"$%d\r\n%s\r\n" % (len(reply), reply)
        return b":%d\r\n" % reply if isinstance(reply, int) else f"+{reply}\r\n".encode()
