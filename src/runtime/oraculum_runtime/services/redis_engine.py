"""Loads the server half of fakeredis, apart from the target's packages, and makes it speak Redis's protocol.

fakeredis asks for a recent redis-py, which only its clients use. The target may have any release of either, or none.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

from ..core.errors import describe
from . import files

VERSION = "7.4.0"

_OWN = ("fakeredis", "lupa", "sortedcontainers")
# With these fakeredis would know more commands in some projects than in others.
_WITHHELD = ("numpy", "jsonpath_ng", "probables", "xxhash")
# Long enough for another thread to push, and for a consumer's loop not to spin.
_BLOCKING_SECONDS = 0.01


class _Unused(ModuleType):
    """A module from which the server takes only names for annotations, and errors that it never raises here."""

    __path__: list[str] = []  # noqa: RUF012
    lib_version = VERSION

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self if name == "asyncio" else ConnectionError


@contextlib.contextmanager
def _apart() -> Iterator[None]:
    # Our packages come last on the path.
    spec = importlib.machinery.PathFinder.find_spec("fakeredis", sys.path[::-1])
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("fakeredis is not installed")

    def taken_out() -> dict[str, ModuleType]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in (*_OWN, *_WITHHELD, "redis")]
        return {name: sys.modules.pop(name) for name in names}

    targets, folder = taken_out(), os.path.dirname(os.path.dirname(spec.origin))
    placed: dict[str, Any] = {name: _Unused(name) for name in ("redis", "redis.asyncio", "fakeredis._typing")}
    # The package itself is not run, since it imports the clients.
    placed |= {**dict.fromkeys(_WITHHELD), "fakeredis": importlib.util.module_from_spec(spec)}
    sys.modules.update(placed)
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        sys.path.remove(folder)
        taken_out()
        sys.modules.update(targets)


def load() -> SimpleNamespace:
    """Gives a new `server`, and the classes of a `Session` with it, its `Database` and an `Item` in that."""
    with files.unobserved(), _apart():
        core, helpers, sockets, commands = (
            importlib.import_module(f"fakeredis.{name}")
            for name in ("_core", "_helpers", "_socket", "model._command_info")
        )
        # It reads its table of commands on first use.
        commands.is_write_command(b"get")
    session = _session_class(sockets.FakeSocket, helpers, commands.is_write_command)
    return SimpleNamespace(
        server=core.FakeServer(version=VERSION), Session=session, Database=core.Database, Item=core.Item
    )


def _session_class(base: Any, helpers: Any, is_write: Callable[[bytes], bool]) -> type:
    class Session(base):  # type: ignore[misc]
        """One client's. What it is sent through `sendall` is answered through `send`."""

        def __init__(
            self, server: Any, send: Callable[[bytes], None], wrote: Callable[[], None], doubt: Callable[[str], None]
        ) -> None:
            super().__init__(server, 0, client_class=object)
            self._send, self._wrote, self._doubt = send, wrote, doubt
            self._returned: Any = None

        def put_response(self, reply: Any) -> None:
            protocol = self._client_info.protocol_version
            written = _written(reply, protocol, helpers)
            # What no command returned is about a subscription, which RESP3 marks.
            is_push = protocol == 3 and isinstance(reply, list) and reply is not self._returned
            self._send(b">" + written[1:] if is_push else written)

        def _decode_result(self, result: Any) -> Any:
            self._returned = result
            return result

        def _process_command(self, fields: list[bytes]) -> None:
            words = [field.upper() for field in fields[:3]]
            # The password in the settings is taken to be right.
            if words[::2] == [b"HELLO", b"AUTH"]:
                del fields[2:5]
            if words[:1] in ([b"AUTH"], [b"QUIT"]):
                self.put_response(helpers.OK)
                return
            # RQ asks for the version before it queues a job.
            if words == [b"INFO", b"SERVER"]:
                self.put_response(f"# Server\r\nredis_version:{VERSION}\r\nredis_mode:standalone\r\n".encode())
                return
            try:
                super()._process_command(fields)
            except Exception as error:
                self._doubt(f"failed with {describe(error)}")
                self.put_response(helpers.SimpleError("ERR the stand-in failed"))

        def _name_to_func(self, name: str) -> Any:
            """Scripts come this way too."""
            try:
                return super()._name_to_func(name)
            except helpers.SimpleError:
                # Clients try these as they connect, and go on without them.
                if not name.startswith("client "):
                    self._doubt(f"does not know the command {name.upper()[:40]}")
                raise

        def _run_command(self, function: Any, signature: Any, *rest: Any) -> Any:
            if is_write(signature.name.encode()):
                self._wrote()
            return super()._run_command(function, signature, *rest)

        def _blocking(self, timeout: float | None, *rest: Any, **options: Any) -> Any:
            return super()._blocking(min(timeout or _BLOCKING_SECONDS, _BLOCKING_SECONDS), *rest, **options)

    return Session


def _written(reply: Any, protocol: int, helpers: Any) -> bytes:
    """fakeredis has already given the reply the shape that this version of the protocol has."""
    if reply is None:
        return b"_\r\n" if protocol == 3 else b"$-1\r\n"
    if isinstance(reply, helpers.SimpleString):
        return b"+%s\r\n" % reply.value
    if isinstance(reply, helpers.SimpleError):
        return b"-%s\r\n" % " ".join(reply.value.splitlines()).encode(errors="replace")
    if isinstance(reply, bool) and protocol == 3:
        return b"#t\r\n" if reply else b"#f\r\n"
    if isinstance(reply, int):
        return b":%d\r\n" % reply
    if isinstance(reply, float) and protocol == 3:
        return b",%.17g\r\n" % reply
    if isinstance(reply, (dict, list, tuple, set)):
        members = [part for pair in reply.items() for part in pair] if isinstance(reply, dict) else reply
        is_map = isinstance(reply, dict) and protocol == 3
        head = b"%%%d\r\n" % len(reply) if is_map else b"*%d\r\n" % len(members)
        return head + b"".join(_written(member, protocol, helpers) for member in members)
    text = reply if isinstance(reply, bytes) else str(reply).encode()
    return b"$%d\r\n%s\r\n" % (len(text), text)
