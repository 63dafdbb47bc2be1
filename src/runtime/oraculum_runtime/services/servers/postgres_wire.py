"""A small PostgreSQL client for the runtime's own queries, which no patch of a driver sees and no project can replace.

The messages are those of "Frontend/Backend Protocol" in PostgreSQL's manual.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Optional, Protocol

# Each value as PostgreSQL prints it.
Row = tuple[Optional[str], ...]

_VERSION = 3 << 16
_HEADER = struct.Struct("!cI")
_COPY_CHUNK_BYTES = 1 << 20


class Stream(Protocol):
    def sendall(self, data: bytes, /) -> None: ...
    def recv(self, size: int, /) -> bytes: ...
    def close(self) -> None: ...


class PostgresError(Exception):
    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        # The SQLSTATE. Blank if the connection was lost.
        self.code = code


@dataclass
class Answer:
    rows: list[Row] = field(default_factory=list)
    # What each `COPY ... TO STDOUT` gave.
    copies: list[bytes] = field(default_factory=list)


def literal(value: Any) -> str:
    """Of no type, so that the column's own type reads it."""
    if value is None:
        return "NULL"
    text = f"\\x{bytes(value).hex()}" if isinstance(value, (bytes, memoryview)) else str(value)
    return "E'{}'".format(text.replace("\\", "\\\\").replace("'", "''"))


class Connection:
    def __init__(self, stream: Stream, user: str | None = None, database: str = "") -> None:
        """With no user, the stream is that of a session which has begun."""
        self._stream, self._unread = stream, bytearray()
        # False from a request until its whole answer is read, so it stays so after an interruption.
        self.is_usable = user is None
        if user is None:
            return
        settings = {"user": user, "database": database, "client_encoding": "UTF8"}
        body = struct.pack("!I", _VERSION) + "".join(f"{k}\0{v}\0" for k, v in settings.items()).encode() + b"\0"
        self._exchange(struct.pack("!I", len(body) + 4) + body)

    def rows(self, statements: str) -> list[Row]:
        return self.run(statements).rows

    def run(self, statements: str, copied: Iterable[bytes] = ()) -> Answer:
        """As one transaction, in one round trip. `copied` has the data of each `COPY ... FROM STDIN`."""
        if "\0" in statements:
            raise PostgresError("a statement cannot hold a null character", "22021")
        messages = [_message(b"Q", statements.encode("utf-8", "replace") + b"\0")]
        # After an error the server passes over data that it no longer expects.
        for data in copied:
            starts = range(0, len(data), _COPY_CHUNK_BYTES)
            messages += [*(_message(b"d", data[at : at + _COPY_CHUNK_BYTES]) for at in starts), _message(b"c", b"")]
        return self._exchange(b"".join(messages))

    def prepare(self, name: str, statement: str, types: list[int]) -> None:
        body = f"{name}\0{statement}\0".encode() + struct.pack(f"!H{len(types)}I", len(types), *types)
        self._exchange(_message(b"P", body) + _message(b"S", b""))

    def close(self) -> None:
        self.is_usable = False
        self._stream.close()

    def _exchange(self, request: bytes) -> Answer:
        self.is_usable = False
        answer, copied, error = Answer(), list[bytes](), None
        try:
            self._stream.sendall(request)
            while (message := self._next_message())[0] != b"Z":
                kind, body = message
                if kind == b"d":
                    copied.append(body)
                elif kind == b"D":
                    answer.rows.append(_row(body))
                elif kind == b"c":
                    answer.copies.append(b"".join(copied))
                    copied.clear()
                elif kind == b"E":
                    fields = {part[:1]: part[1:].decode("utf-8", "replace") for part in body.split(b"\0")}
                    error = PostgresError(fields.get(b"M", ""), fields.get(b"C", ""))
        except OSError as cause:
            raise error or PostgresError(f"the connection to PostgreSQL was lost ({cause})") from None
        self.is_usable = True
        if error:
            raise error
        return answer

    def _next_message(self) -> tuple[bytes, bytes]:
        self._fill(_HEADER.size)
        kind, length = _HEADER.unpack_from(self._unread)
        self._fill(length + 1)
        body = bytes(self._unread[_HEADER.size : length + 1])
        del self._unread[: length + 1]
        return kind, body

    def _fill(self, size: int) -> None:
        while len(self._unread) < size:
            if not (chunk := self._stream.recv(1 << 16)):
                raise ConnectionResetError("the server closed it")
            self._unread += chunk


def _message(kind: bytes, body: bytes) -> bytes:
    return _HEADER.pack(kind, len(body) + 4) + body


def _row(body: bytes) -> Row:
    values, at = [], 2
    while at < len(body):
        (length,) = struct.unpack_from("!i", body, at)
        at += 4 + max(length, 0)
        values.append(None if length < 0 else body[at - length : at].decode("utf-8", "replace"))
    return tuple(values)
