"""Answers outbound connections from inside the process, and records their destinations.

It works at the socket, so every client is covered, and a guard inside a client still runs.
"""

from __future__ import annotations

import contextlib
import contextvars
import errno
import functools
import ipaddress
import re
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..core.markers import PROBE_HOST, REDIRECTING_HOST, is_probe_host
from ..hooks import state
from . import mail, redis
from .servers import redis_state, switchboard

# Each is told the host and port of a connection.
listeners: list[Callable[[str, int], None]] = []

_REPLY = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}"
_WAIT_SECONDS = 1.0
_MAX_KEPT_REQUESTS = 8
# Directory, database and queue servers do not speak HTTP.
_OTHER_PROTOCOLS = frozenset({21, 22, 389, 636, 1433, 3306, 5672, 9092, 11211, 27017})
_WEB_PORTS = (80, 443)
_SERVICE_OF_PORT = {5432: switchboard.POSTGRES, redis.PORT: switchboard.REDIS, **dict.fromkeys(mail.PORTS, "mail")}
# Settings may name any port, and then only the client shows which protocol is meant.
_SERVICE_OF_CLIENT = {
    **dict.fromkeys(("redis", "valkey", "aioredis", "coredis"), switchboard.REDIS),
    **dict.fromkeys(("smtplib", "aiosmtplib"), "mail"),
}
# Withdrawn by RFC 7526, so nobody's. Unlike the blocks for documentation, guards take it for public.
_PUBLIC_PREFIX = "192.88.99."
# A probe's host stands for an internal one, so that a guard which looks at the address refuses it.
_INTERNAL_PREFIX = "127.77.0."
_REDIRECT = (
    f"HTTP/1.1 302 Found\r\nLocation: http://{PROBE_HOST}/\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode()
)
_ADDRESSES = 250
_HOST_NAME = re.compile(r"[\w.-]+")

is_offline_at_start = False
has_answered_at_start = False

_host_at: dict[str, str] = {}
_lookups = 0
_peers: dict[int, str] = {}
_far_ends: dict[int, socket.socket] = {}
# Answered inside the client's `send`, since a lasting thread would rule out forking.
_answered_here: dict[int, tuple[socket.socket, redis.Connection | mail.Connection]] = {}
_to_real_redis: set[int] = set()


def install() -> None:
    socket.getaddrinfo = _getaddrinfo
    socket.gethostbyname = _address_of
    socket.gethostbyname_ex = lambda host: (host, [], [_address_of(host)])
    _patch_socket()


def _address_of(host: Any) -> str:
    global _lookups
    name = host.decode("latin-1") if isinstance(host, bytes) else str(host or "localhost")
    if name == "localhost":
        return "127.0.0.1"
    with contextlib.suppress(ValueError):
        return str(ipaddress.ip_address(name))
    if not _HOST_NAME.fullmatch(name):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    _lookups += 1
    address = f"{_INTERNAL_PREFIX if is_probe_host(name) else _PUBLIC_PREFIX}{_lookups % _ADDRESSES + 1}"
    _host_at[address] = name
    return address


def _getaddrinfo(host: Any, port: Any, *_: Any, **__: Any) -> list[Any]:
    number = int(port) if str(port).isdecimal() else 0
    return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (_address_of(host), number))]


def _is_internet(sock: socket.socket) -> bool:
    return sock.family in (socket.AF_INET, socket.AF_INET6)


def _patch_socket() -> None:
    create = socket.socket.__init__

    def __init__(sock: socket.socket, family: int = -1, type: int = -1, proto: int = -1, fileno: Any = None) -> None:
        if fileno is None and family in (-1, socket.AF_INET, socket.AF_INET6) and type in (-1, socket.SOCK_STREAM):
            near, far = socket.socketpair()
            fileno = near.detach()
            _far_ends[fileno] = far
            _answered_here.pop(fileno, None)
            _to_real_redis.discard(fileno)
            family, type, proto = socket.AF_INET if family == -1 else family, socket.SOCK_STREAM, max(proto, 0)
        create(sock, family, type, proto, fileno)

    def for_internet(name: str, stand_in: Callable[..., Any]) -> None:
        real = getattr(socket.socket, name)
        setattr(socket.socket, name, lambda sock, *args: (stand_in if _is_internet(sock) else real)(sock, *args))

    socket.socket.__init__ = __init__  # type: ignore[method-assign,assignment]
    socket.socket.connect = functools.partialmethod(_connect_to_path, socket.socket.connect)  # type: ignore[method-assign,assignment]
    for_internet("connect", _connect)
    for_internet("connect_ex", _connect_ex)
    for name in ("send", "sendall", "sendmsg"):
        for_internet(name, functools.partial(_send, getattr(socket.socket, name)))
    for name in ("setsockopt", "bind", "listen"):
        for_internet(name, lambda *_: None)
    for_internet("getsockname", lambda _: ("127.0.0.1", 0))
    for_internet("getpeername", lambda sock: (_peers.get(sock.fileno(), _PUBLIC_PREFIX + "1"), 0))


def _connect(sock: socket.socket, address: tuple[Any, ...]) -> None:
    global has_answered_at_start
    host, port = _host_at.get(address[0], str(address[0])), int(address[1])
    for listener in listeners:
        listener(host, port)
    _peers[sock.fileno()] = _address_of(address[0])
    far = _far_ends.pop(sock.fileno(), None)
    # At start-up an unknown port is refused: clients handle that better than an HTTP reply in the wrong protocol.
    is_unknown = (is_offline_at_start or port not in _WEB_PORTS) and not state.is_in_call
    service = _service_meant(port)
    if far is not None and service in switchboard.available:
        far.close()
        _connect_to_server(sock, service)
        return
    if far is not None and service in (switchboard.REDIS, "mail"):
        far.setblocking(False)
        _answered_here[sock.fileno()] = (
            far,
            redis.Connection(far.sendall) if service == switchboard.REDIS else mail.Connection(),
        )
        far.sendall(b"" if service == switchboard.REDIS else mail.Connection.greeting)
        return
    if far is None or service or port in _OTHER_PROTOCOLS or is_unknown:
        raise ConnectionRefusedError(errno.ECONNREFUSED, f"{host}:{port} cannot be reached from the sandbox")
    if not (listeners and state.in_sink.get()):
        state.seen.assume("outbound HTTP requests are answered with 200 and an empty JSON object")
    has_answered_at_start |= not state.is_in_call
    is_own = threading.current_thread() not in state.lasting_threads
    reply = _REDIRECT if host.lower() == REDIRECTING_HOST else _REPLY
    threading.Thread(target=contextvars.copy_context().run, args=(_answer, far, reply, is_own), daemon=True).start()


def _connect_to_server(sock: socket.socket, service: str | None) -> None:
    switchboard.replace(sock.fileno(), switchboard.open_stream())
    if service == switchboard.REDIS:
        _to_real_redis.add(sock.fileno())
        redis_state.note_use()


def _connect_to_path(sock: socket.socket, real: Callable[..., Any], path: Any) -> None:
    service = _service_meant(None)
    _connect_to_server(sock, service) if service in switchboard.available else real(sock, path)


def _service_meant(port: int | None) -> str | None:
    if meant := switchboard.meant.get():
        return meant
    frame: Any = sys._getframe()
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in _SERVICE_OF_CLIENT:
            return _SERVICE_OF_CLIENT[package]
        frame = frame.f_back
    return _SERVICE_OF_PORT.get(port or 0)


def _connect_ex(sock: socket.socket, address: tuple[Any, ...]) -> int:
    try:
        _connect(sock, address)
    except ConnectionRefusedError:
        return errno.ECONNREFUSED
    return 0


def _send(real: Callable[..., Any], sock: socket.socket, data: Any, *rest: Any) -> Any:
    if sock.fileno() in _to_real_redis:
        redis_state.note_use()
    if sock.fileno() not in _answered_here:
        return real(sock, data, *rest)
    far, connection = _answered_here[sock.fileno()]
    whole = b"".join(data) if real.__name__ == "sendmsg" else bytes(data)
    far.sendall(connection.answer(whole))
    return len(whole)


def _answer(far: socket.socket, reply: bytes, is_calls_own: bool) -> None:
    with far, contextlib.suppress(OSError):
        far.settimeout(_WAIT_SECONDS)
        request = far.recv(65536)
        if not request[:1].isalpha():
            return
        if state.is_in_call and len(state.seen.outbound) < _MAX_KEPT_REQUESTS:
            state.seen.outbound.append(request.partition(b"\r\n\r\n")[0].decode("latin-1"))
        state.note_unfaithful(
            request.decode("latin-1"), "the input was first sent to another server, whose stand-in accepts anything"
        )
        if is_calls_own and state.is_in_call and not (state.in_sink.get() or state.seen.reached):
            state.seen.asked_first.append(request.partition(b"\r\n")[0].decode("latin-1"))
        far.sendall(reply)
        far.shutdown(socket.SHUT_WR)
        while far.recv(65536):
            pass


class _Unencrypted(socket.socket):
    """What clients ask of a TLS socket."""

    server_hostname = ""

    def getpeercert(self, binary_form: bool = False) -> Any:
        """Old clients match the name themselves."""
        return b"" if binary_form else {"subjectAltName": (("DNS", self.server_hostname),)}

    def selected_alpn_protocol(self) -> None:
        return None


def skip_tls(ssl: Any) -> None:
    def wrap_socket(_context: Any, sock: socket.socket, *_: Any, **options: Any) -> socket.socket:
        timeout = sock.gettimeout()
        plain = _Unencrypted(sock.family, sock.type, sock.proto, sock.detach())
        plain.settimeout(timeout)
        plain.server_hostname = options.get("server_hostname") or ""
        return plain

    ssl.SSLContext.wrap_socket = wrap_socket


def skip_asyncio_tls(base_events: Any) -> None:
    create = base_events.BaseEventLoop.create_connection

    async def create_connection(*args: Any, **kwargs: Any) -> Any:
        plain = {name: given for name, given in kwargs.items() if not name.startswith(("ssl", "server_hostname"))}
        return await create(*args, **plain)

    base_events.BaseEventLoop.create_connection = create_connection
