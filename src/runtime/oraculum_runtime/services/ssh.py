"""Stands in for an SSH server behind paramiko, and so behind Fabric. Each command succeeds, and prints nothing."""

from __future__ import annotations

import io
import os
from typing import Any

from ..hooks import state
from . import network, processes

_PORT = 22
_SYSTEM_CONFIG = "/etc/ssh/ssh_config"


def patch(client: Any) -> None:
    def connect(own: Any, hostname: str, port: int = _PORT, *_: Any, **__: Any) -> None:
        for listener in network.listeners:
            listener(hostname, port)
        own._transport = _Transport()

    client.SSHClient.connect = connect


def skip_system_config(config: Any) -> None:
    """Fabric reads the machine's own settings, which the sandbox hides."""
    load = config.Config._load_ssh_file
    config.Config._load_ssh_file = lambda own, path: load(own, path) if path != _SYSTEM_CONFIG else None


class _Transport:
    active = True

    def is_active(self) -> bool:
        return self.active

    def open_session(self, *_: Any, **__: Any) -> _Channel:
        return _Channel()

    def open_sftp_client(self) -> None:
        raise ConnectionRefusedError("the stand-in for the SSH server has no SFTP")

    def set_keepalive(self, _seconds: int) -> None:
        pass

    def close(self) -> None:
        self.active = False

    is_authenticated = is_active


class _Channel:
    closed = eof_received = True

    def exec_command(self, command: str | bytes) -> None:
        state.seen.assume("the SSH server accepts the connection, and hands each command to a POSIX shell")
        state.note_unfaithful(
            os.fsdecode(command), "the input was first sent to an SSH server, whose stand-in accepts anything"
        )
        processes.note([processes.SHELL, "-c", command])

    def makefile(self, *_: Any) -> _Stream:
        return _Stream(self)

    def recv(self, _size: int) -> bytes:
        return b""

    def recv_ready(self) -> bool:
        return False

    def send(self, data: Any) -> int:
        return len(data)

    def exit_status_ready(self) -> bool:
        return True

    def recv_exit_status(self) -> int:
        return 0

    def close(self, *_: Any, **__: Any) -> None:
        pass

    def __enter__(self) -> _Channel:
        return self

    makefile_stdin = makefile_stderr = makefile
    recv_stderr, recv_stderr_ready, sendall = recv, recv_ready, send
    get_pty = resize_pty = settimeout = setblocking = set_combine_stderr = update_environment = close
    shutdown = shutdown_read = shutdown_write = __exit__ = close


class _Stream(io.BytesIO):
    def __init__(self, channel: _Channel) -> None:
        super().__init__()
        self.channel = channel

    def write(self, data: Any) -> int:
        return len(data)

    def readline(self, _size: int | None = None) -> Any:
        """paramiko gives lines as text, and the whole as bytes."""
        return ""
