"""A WebSocket client: it connects, sends the request's messages as text, and closes once the handler has them."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import socket
import struct
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from typing import Any

from ...core.inputs import Slot, Value
from ...core.markers import HARMLESS
from ...core.observation import Response
from ...core.scenario import WEBSOCKET
from ...hooks import state
from ...services import background
from ..http import HOST, Request, parse_response
from .base import Route

_ACCEPTED, _REFUSED = "101", "403"
# Turns are counted, not seconds, so that a busy machine gives the handler longer.
_MAX_TURNS = 250
_QUIET_TURNS = 3
_TURN_SECONDS = 0.002
_MAX_BYTES = 2_000_000
# From RFC 6455.
_TEXT, _CLOSE, _FINAL, _MASKED = 0x1, 0x8, 0x80, 0x80
_UPGRADE = [
    ("Upgrade", "websocket"),
    ("Connection", "Upgrade"),
    ("Sec-WebSocket-Version", "13"),
    ("Sec-WebSocket-Key", base64.b64encode(bytes(16)).decode()),
]


def route(path: str, handler: Any, declared: dict[Slot, Value] | None = None) -> Route:
    return Route(path, (WEBSOCKET,), handler, {**(declared or {}), Slot("body", ""): Value(HARMLESS)})


def handshake(request: Request) -> Request:
    own = [(name, text) for name, text in request.headers if name.lower() not in ("content-type", "content-length")]
    origin = [] if any(name.lower() == "origin" for name, _ in own) else [("Origin", f"https://{HOST}")]
    return replace(request, method="GET", headers=[*own, *origin, *_UPGRADE], body=b"", earlier_messages=())


def _texts(request: Request) -> list[str]:
    """A server drops a connection whose text is not UTF-8."""
    return [message.decode("utf-8", "replace") for message in (*request.earlier_messages, request.body)]


async def _until(is_done: Callable[[], bool]) -> None:
    await asyncio.sleep(0)
    for _ in range(_MAX_TURNS):
        if is_done():
            return
        await asyncio.sleep(_TURN_SECONDS)


async def _until_quiet(has_ended: Callable[[], bool]) -> None:
    """Some frameworks cancel the handler as soon as the client leaves."""
    for _ in range(_QUIET_TURNS):
        await _until(lambda: has_ended() or not background.has_busy_pool())
        if not has_ended():
            await asyncio.sleep(_TURN_SECONDS)


async def over_asgi(application: Any, scope: dict[str, Any], request: Request) -> Response:
    """`scope` is that of the handshake, as an HTTP request."""
    response, received = Response("", [], ""), []
    inbox: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    inbox.put_nowait({"type": "websocket.connect"})

    async def hear(message: dict[str, Any]) -> None:
        if message["type"] == "websocket.send":
            received.append(message.get("text") or bytes(message.get("bytes") or b"").decode("utf-8", "replace"))
        elif not response.status:
            response.status = _ACCEPTED if message["type"] == "websocket.accept" else _REFUSED

    async def serve() -> None:
        own = {name: value for name, value in scope.items() if name != "method"}
        try:
            await application({**own, "type": "websocket", "scheme": "wss", "subprotocols": []}, inbox.get, hear)
        except Exception as error:
            # Starlette raises this in a handler that is still reading when the client leaves.
            if type(error).__name__ != "WebSocketDisconnect":
                state.note_error(error)
                response.status = response.status or "500"

    handler = asyncio.ensure_future(serve())
    try:
        # Quart accepts only once the handler asks for a message.
        await _until(lambda: handler.done() or bool(response.status))
        for text in _texts(request) if response.status == _ACCEPTED else ():
            inbox.put_nowait({"type": "websocket.receive", "text": text})
        await _until_quiet(handler.done)
        inbox.put_nowait({"type": "websocket.disconnect", "code": 1000})
        await _until(handler.done)
    finally:
        handler.cancel()
    if handler.done() and not handler.cancelled():
        handler.result()
    return Response(response.status or _REFUSED, [], "\n".join(received))


async def over_socket(request: Request, accept: Callable[[socket.socket], Awaitable[object]]) -> Response:
    loop = asyncio.get_running_loop()
    ours, theirs = socket.socketpair()
    received = bytearray()

    def has_ended() -> bool:
        with contextlib.suppress(BlockingIOError):
            while len(received) < _MAX_BYTES and (chunk := _read(ours)):
                received.extend(chunk)
            return True
        return any(kind == _CLOSE for kind, _ in _frames(received.partition(b"\r\n\r\n")[2]))

    with ours:
        ours.setblocking(False)
        await accept(theirs)
        await loop.sock_sendall(ours, bytes(handshake(request)))
        await _until(lambda: has_ended() or b"\r\n\r\n" in received)
        response = parse_response(bytes(received))
        if response.code != int(_ACCEPTED):
            return response
        # The server may have closed first.
        with contextlib.suppress(ConnectionError):
            await loop.sock_sendall(ours, b"".join(_frame(_TEXT, text.encode()) for text in _texts(request)))
            await _until_quiet(has_ended)
            await loop.sock_sendall(ours, _frame(_CLOSE, struct.pack("!H", 1000)))
        await _until(has_ended)
    messages = [data for kind, data in _frames(received.partition(b"\r\n\r\n")[2]) if kind < _CLOSE]
    return Response(_ACCEPTED, response.headers, b"\n".join(messages).decode("utf-8", "replace"))


def _read(connection: socket.socket) -> bytes:
    try:
        return connection.recv(65536)
    except ConnectionResetError:
        return b""


def _frame(kind: int, data: bytes) -> bytes:
    """A client must mask its data, and a mask of zeros leaves it as it is."""
    size = len(data)
    if size < 126:
        length = struct.pack("!B", _MASKED | size)
    else:
        length = struct.pack("!BH", _MASKED | 126, size) if size < 1 << 16 else struct.pack("!BQ", _MASKED | 127, size)
    return bytes([_FINAL | kind]) + length + bytes(4) + data


def _frames(data: bytearray) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + 2 <= len(data):
        kind, size = data[at] & 0xF, data[at + 1] & 0x7F
        start = at + 2 + {126: 2, 127: 8}.get(size, 0)
        at = start + (int.from_bytes(data[at + 2 : start], "big") if size >= 126 else size)
        if at <= len(data):
            yield kind, bytes(data[start:at])
