"""One event loop for a worker's life, and HTTP over a socket pair for servers that want a connection."""

from __future__ import annotations

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, TypeVar, cast

from ...core.observation import Response
from ..http import Request, parse_response

T = TypeVar("T")

_MAX_BYTES = 2_000_000
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_overlapping: list[Future[Any]] = []


def run(work: Awaitable[T]) -> T:
    # A loop does not survive a fork.
    if os.getpid() not in _loops:
        _loops[os.getpid()] = asyncio.new_event_loop()
        asyncio.set_event_loop(_loops[os.getpid()])
    loop = _loops[os.getpid()]
    if loop.is_running():
        # Another thread is in the middle of a request, and this one is to overlap it.
        _overlapping.append(asyncio.run_coroutine_threadsafe(_awaited(work), loop))
        return cast(T, _overlapping[-1].result())
    try:
        return loop.run_until_complete(work)
    finally:
        while _overlapping:
            loop.run_until_complete(asyncio.wait([asyncio.wrap_future(_overlapping.pop(), loop=loop)]))


async def _awaited(work: Awaitable[T]) -> T:
    return await work


async def exchange(request: Request, accept: Callable[[socket.socket], Awaitable[object]]) -> Response:
    loop = asyncio.get_running_loop()
    ours, theirs = socket.socketpair()
    received = bytearray()
    with ours:
        ours.setblocking(False)
        await accept(theirs)
        await loop.sock_sendall(ours, bytes(request))
        while len(received) < _MAX_BYTES and (chunk := await loop.sock_recv(ours, 65536)):
            received += chunk
    return parse_response(bytes(received))
