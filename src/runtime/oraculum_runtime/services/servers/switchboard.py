"""Reaches the servers. The sandbox hands each `connect` to oraculum, which starts the server that is spoken to."""

from __future__ import annotations

import _socket
import contextlib
import json
import os
import signal
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

POSTGRES, REDIS = "postgres", "redis"
# The first bytes choose the server, so any address that is let through will do.
_SERVER, _CONTROL = "/.s.PGSQL.5432", "oraculum-servers"

installed = frozenset[str](json.loads(os.environ.pop("ORACULUM_PRIVATE_SERVERS", "[]")))
# The kinds of server that this process uses. Any other has a stand-in.
available = set(installed)
# The kind of server that a driver is connecting to, for the tasks that it starts to do so.
meant: ContextVar[str | None] = ContextVar("meant", default=None)
# Within `asking_once`, the answer to `status`, which is empty until it is asked for.
_status: ContextVar[dict[str, Any] | None] = ContextVar("status", default=None)


class ServerError(Exception):
    pass


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal would fail a call that waits for oraculum, and a server's start does not count against a call."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def open_stream(address: str = _SERVER) -> _socket.socket:
    """Beneath the `socket` module, which both the runtime and targets patch."""
    with uninterrupted():
        stream = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        stream.settimeout(None)
        stream.connect(address)
    return stream


def replace(descriptor: int, stream: _socket.socket) -> None:
    """Puts the stream in the place of a client's own socket."""
    os.set_blocking(stream.fileno(), os.get_blocking(descriptor))
    os.dup2(stream.fileno(), descriptor, inheritable=False)
    stream.close()


def ask(command: str) -> dict[str, Any]:
    """Gives which servers are running."""
    with uninterrupted(), contextlib.closing(open_stream(_CONTROL)) as stream:
        stream.sendall(f"{command}\n".encode())
        answer: dict[str, Any] = json.loads(b"".join(iter(lambda: stream.recv(4096), b"")))
    if "error" in answer:
        raise ServerError(answer["error"])
    return answer


@contextlib.contextmanager
def asking_once() -> Iterator[None]:
    """For work that starts no server. Even a target that imports no client may have run one, so it is still asked."""
    token = _status.set({})
    try:
        yield
    finally:
        _status.reset(token)


def is_running(kind: str) -> bool:
    if kind not in available:
        return False
    known = _status.get()
    status = known or ask("status")
    if known is not None:
        known.update(status)
    return bool(status[kind])
