"""Turns a recorded request into slots, without what only that test's own session made valid."""

from __future__ import annotations

import email.policy
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import parse_qsl

from ..core.inputs import Slot, Value
from ..core.scenario import WEBSOCKET
from .exchange import Exchange
from .fixtures import is_credential

_CSRF = re.compile(r"[cx]srf|^authenticity_token$", re.IGNORECASE)
# Every client sends these, or they describe the connection.
_STANDARD = frozenset(
    {"host", "cookie", "connection", "user-agent", "origin", "upgrade"}
    | {"accept-encoding", "content-length", "content-type", "transfer-encoding"}
)
_UNPACKERS: dict[str, tuple[str, Callable[[bytes], bytes]]] = {
    "gzip": ("gzip", gzip.decompress),
    "deflate": ("zlib", zlib.decompress),
}

Pairs = Iterator[tuple[Slot, Value]]


def values_of(exchange: Exchange) -> dict[Slot, Value]:
    values: dict[Slot, Value] = {}
    for where, value in (*_fields("query", exchange.query), *_headers(exchange), *_body(exchange)):
        # A slot holds one value, so of a repeated name the first counts.
        if not _CSRF.search(where.name):
            values.setdefault(where, value)
    return values


def _fields(kind: str, text: str) -> Pairs:
    return ((Slot(kind, name), Value(value)) for name, value in parse_qsl(text, keep_blank_values=True))


def _headers(exchange: Exchange) -> Pairs:
    for name, text in exchange.headers.items():
        is_usual = name in _STANDARD or name.startswith("sec-") or (name, text) == ("accept", "*/*")
        if not is_usual and not is_credential(name):
            yield Slot("header", name.title()), Value(text)


def _as_value(data: bytes) -> Value:
    try:
        return Value(data.decode())
    except UnicodeDecodeError:
        return Value(data.decode("latin-1"), ("latin1",))


def _body(exchange: Exchange) -> Pairs:
    body, content_type = exchange.body, exchange.headers.get("content-type", "")
    if not body:
        return
    is_packed = "content-encoding" in exchange.headers
    if content_type.startswith("multipart/form-data") and not is_packed:
        yield from _parts(content_type, body)
    elif content_type.startswith("application/x-www-form-urlencoded") and not is_packed:
        yield from _fields("form", body.decode("utf-8", "replace"))
    elif members := None if is_packed else _document(exchange):
        yield from members
    else:
        yield Slot("body", ""), _unpacked(body, exchange.headers.get("content-encoding", ""))
        yield from [(Slot("header", "Content-Type"), Value(content_type))] if content_type else ()


def _unpacked(body: bytes, packing: str) -> Value:
    try:
        encoding, unpack = _UNPACKERS[packing]
        value = _as_value(unpack(body))
    except (KeyError, OSError, EOFError, zlib.error):
        return _as_value(body)
    return value._replace(encodings=(*value.encodings, encoding))


def _parts(content_type: str, body: bytes) -> Pairs:
    head = f"Content-Type: {content_type}\r\n\r\n".encode("latin-1")
    message: Any = email.message_from_bytes(head + body, policy=email.policy.HTTP)
    for part in message.iter_parts():
        name, filename = part.get_param("name", "", "content-disposition"), part.get_filename()
        yield Slot("form" if filename is None else "file", name), _as_value(part.get_payload(decode=True) or b"")
        if filename is not None:
            yield Slot("file_name", name), Value(filename)


def _document(exchange: Exchange) -> list[tuple[Slot, Value]]:
    """Empty if the body is not one JSON document."""
    if not (exchange.headers.get("content-type", "").startswith("application/json") or exchange.method == WEBSOCKET):
        return []
    try:
        return list(_members(json.loads(exchange.body), ()))
    except ValueError:
        return []


def _members(node: Any, keys: tuple[str, ...]) -> Pairs:
    """What dotted names cannot say stays whole, as a literal."""
    if isinstance(node, dict) and node and all(key and "." not in key and not key.isdecimal() for key in node):
        for key, member in node.items():
            yield from _members(member, (*keys, key))
    elif isinstance(node, list) and len(node) == 1:
        yield from _members(node[0], (*keys, "0"))
    else:
        yield (
            Slot("json", ".".join(keys)),
            Value(node) if isinstance(node, str) else Value(json.dumps(node), ("literal",)),
        )
