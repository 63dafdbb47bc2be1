"""Turns values as SQLite keeps them into text that a PostgreSQL column reads, and back."""

from __future__ import annotations

import contextlib
import datetime
import json
from typing import Any

from . import schema
from .schema import Column

_EPOCH = datetime.datetime(1970, 1, 1)


def read(column: Column, text: str | None) -> Any:
    if text is None:
        return None
    if column.kind == schema.INTEGER:
        return int(text)
    if column.kind == schema.BOOLEAN:
        return int(text == "t")
    return bytes.fromhex(text[2:]) if column.kind == schema.BYTES else text


def written(column: Column, value: Any) -> Any:
    """What cannot be converted stays as it is, for PostgreSQL to refuse."""
    if value is not None:
        with contextlib.suppress(ValueError, OverflowError):
            return _converted(column.kind, value)
    return value


def _converted(kind: str, value: Any) -> Any:
    is_number = isinstance(value, (int, float))
    if kind == schema.BYTES:
        return value if isinstance(value, bytes) else str(value).encode()
    if isinstance(value, bytes):
        return value.hex() if kind == schema.UUID and len(value) == 16 else value.decode()
    if kind == schema.BOOLEAN and is_number:
        return bool(value)
    if kind == schema.TIMESTAMP and is_number:
        return _EPOCH + datetime.timedelta(seconds=value)
    if kind == schema.INTERVAL:
        # Django counts microseconds, and SQLAlchemy gives the time so long after the epoch.
        span = datetime.timedelta(microseconds=value) if is_number else datetime.datetime.fromisoformat(value) - _EPOCH
        return f"{span.days} days {span.seconds}.{span.microseconds:06} seconds"
    if kind == schema.ARRAY and str(value).startswith("["):
        return _array(json.loads(value))
    if kind == "hstore" and str(value).startswith("{"):
        return ", ".join(f"{_item(key)}=>{_item(one)}" for key, one in json.loads(value).items())
    return value


def _array(items: list[Any]) -> str:
    return "{" + ",".join(_array(one) if isinstance(one, list) else _item(one) for one in items) + "}"


def _item(value: Any) -> str:
    if value is None:
        return "NULL"
    text = value if isinstance(value, str) else json.dumps(value)
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"'))
