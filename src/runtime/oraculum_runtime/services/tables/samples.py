"""The values of a planted row: ones that the column takes, that give no rights and that tell no secret."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterable
from typing import Any

from ...core import made_up
from ...core.secret_names import is_secret_column
from . import schema
from .schema import Column, Row, Table

_IS_OFF = re.compile(r"admin|staff|super|delete|lock|ban|disabled|mfa|2fa|private")
_IS_ON = re.compile(r"active|public|published|enabled|visible|approved|confirmed|verified")
_HIGH_RANK = re.compile(r"admin|super|root|staff|owner|manager|moderator|editor")
_LOW_RANK = re.compile(r"(role_)?(user|member|customer|regular|normal|basic|standard|reader|viewer|guest|none)s?")
_BY_KIND = {
    schema.TIMESTAMP: "2000-01-01 00:00:00",
    schema.DATE: "2000-01-01",
    schema.TIME: "00:00:00",
    schema.INTERVAL: "01:00:00",
    schema.JSON: "{}",
    schema.ARRAY: "{}",
    schema.UUID: "00000000000040008000000000000001",
    schema.BOOLEAN: 0,
    schema.INTEGER: 1,
    schema.NUMBER: 1,
    # An address that is set aside for examples.
    "inet": "192.0.2.1",
    "cidr": "192.0.2.0/24",
    "macaddr": "00:00:00:00:00:00",
    "macaddr8": "00:00:00:00:00:00",
    "range": "empty",
    "multirange": "{}",
    "point": "(0,0)",
    "bit": "0",
    **dict.fromkeys(("hstore", "tsvector", "tsquery", "ltree", "xml", "varbit"), ""),
}


def row(table: Table, word: str) -> Row:
    """Columns with a default keep it, but for those that say whether a row counts."""
    columns = (one for one in table.columns.values() if not one.has_default or _IS_ON.search(one.name.lower()))
    return {one.name: value(one, word) for one in columns if one.name != table.number and not one.is_generated}


def value(column: Column, word: str) -> Any:
    """None for a type that is not known."""
    name = column.name.lower()
    if column.choices:
        return _choice(column)
    if column.takes_text:
        return (made_up.secret(32) if is_secret_column(name) else "user" if "role" in name else word)[: column.length]
    sample = _BY_KIND.get(column.kind)
    if isinstance(sample, int) and (_IS_OFF.search(name) or _IS_ON.search(name)):
        return 0 if _IS_OFF.search(name) else 1
    return sample


def _choice(column: Column) -> str | None:
    lowest = rank_among(column.choices)
    if schema.is_rank(column.name):
        return lowest
    plain = [one for one in column.choices if not (_IS_OFF.search(one.lower()) or is_high_rank(one))]
    return next(filter(None, (*(one for one in plain if _IS_ON.fullmatch(one.lower())), lowest, *plain)), None)


def is_high_rank(name: str) -> bool:
    return bool(_HIGH_RANK.search(name.lower()))


def rank_among(names: Iterable[str], *, is_administrator: bool = False) -> str | None:
    """The one that names an ordinary account's rank, or an administrator's."""
    fits = re.compile("admin|super").search if is_administrator else _LOW_RANK.fullmatch
    return next((name for name in names if fits(name.lower())), None)


def least_numbers(table: Table) -> Row:
    """Any number in an account's row may be a right, whatever its name."""
    fixed = {*table.key, *(link.column for link in table.links)}
    numbers = (one for one in table.columns.values() if one.kind == schema.INTEGER and not one.has_default)
    names = (one.name for one in numbers if one.name not in fixed)
    return {name: 0 for name in names if not (_IS_ON.search(name.lower()) or name.lower().endswith("_id"))}


def following(column: Column, taken: Any, step: int) -> Any:
    """Another value like one that a unique column already has. The same one, if there is none."""
    if column.kind in (schema.INTEGER, schema.NUMBER) and not schema.is_rank(column.name):
        return taken + step
    if column.kind == schema.UUID:
        return f"{int(taken, 16) + step:032x}"
    if column.kind in (schema.DATE, schema.TIMESTAMP):
        return f"{2000 + step}{taken[4:]}"
    if column.takes_text:
        return f"{taken[: column.length and max(column.length - len(str(step)), 0)]}{step}"
    return taken


def unguessable(column: Column, known: str) -> Any:
    """What takes the place of a secret. A time or a choice that is named like one, as `token_type` is, stays."""
    if column.choices or column.kind in (schema.TIMESTAMP, schema.DATE, schema.TIME, schema.INTERVAL):
        return known
    if column.kind == schema.UUID:
        return uuid.uuid4().hex
    if column.kind in (schema.JSON, schema.ARRAY):
        return _BY_KIND[column.kind]
    return made_up.secret(len(known))
