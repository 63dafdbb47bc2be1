"""Harmless values that suit a parameter's name or type, so that code which checks its form goes on."""

from __future__ import annotations

import base64
import io
import json
import re
import zipfile
from collections.abc import Iterator, Sequence

from ..core.encoders import to_text
from ..core.inputs import Slot, Value
from ..core.markers import HARMLESS

# Code often checks that the body is an object, and not empty, before it asks for any member.
SOME_OBJECT = Value('{"z": "z"}', ("literal",))
EMAIL = f"{HARMLESS}@mail.invalid"
# With the marker for our word, this is still not the probe's host, so it can be a control.
URL = f"http://{HARMLESS}.public.invalid/"
# One grey dot.
PICTURE = to_text(
    base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==")
)

_BY_NAME = (
    (re.compile(r"(^|[_.-])(id|pk|page|limit|offset|amount|count|quantity|size|age|year|port)$|[a-z]Id$"), "1"),
    (re.compile(r"e-?mail(_?address)?$", re.IGNORECASE), EMAIL),
    (re.compile(r"(^|[_.-])(url|uri)s?$|[a-z]Url$"), URL),
)
# By the type of an HTML input, a schema's format, or a word in the name of a form field's class.
_BY_TYPE = {
    "email": (EMAIL,),
    "url": (URL, URL.replace("http", "https")),
    "uri": (URL,),
    "datetime": ("2040-01-01T10:00", "2040-01-01 10:00:00", "2000-01-01T10:00:00Z"),
    "date": ("2040-01-01", "2000-01-01", "01/01/2040"),
    "month": ("2040-01",),
    "time": ("10:00", "10:00:00"),
    "uuid": ("00000000-0000-4000-8000-000000000001",),
    "ipaddress": ("192.0.2.1",),
    "color": ("#102030",),
    "tel": ("5550100",),
    "json": ("{}", "[]"),
    **dict.fromkeys(("integer", "number", "range", "decimal", "float", "duration"), ("1", "100", "0")),
}
_LITERALS = ("1", "true", "[]", "{}", f'["{HARMLESS}"]', "[1]")


def by_name(name: str) -> str:
    return next((text for pattern, text in _BY_NAME if pattern.search(name)), HARMLESS)


def for_slot(where: Slot) -> Value:
    return SOME_OBJECT if where == Slot("json", "") else Value(by_name(where.name))


def by_type(name: str) -> tuple[str, ...]:
    plain = re.sub(r"field$|^generic|local|[-_]", "", name.lower())
    return _BY_TYPE.get(plain, ())


def of_any_type(where: Slot) -> Iterator[Value]:
    """For a slot whose value was refused, and of which nothing more is known."""
    if where.kind == "file_name":
        yield from (Value(f"{HARMLESS}.{ending}") for ending in ("txt", "png", "csv", "json", "zip", "pdf", "xml"))
    elif where.kind in ("file", "body"):
        yield from map(Value, (PICTURE, "{}", "[]", _archive(), f"<{HARMLESS}/>"))
    else:
        words = re.findall("[a-z]+", where.name.lower())
        yield from (Value(text) for word in words for text in by_type(word))
        yield from (Value(text, ("literal",)) for text in _LITERALS if where.kind == "json")
        yield from map(Value, (HARMLESS, "1", EMAIL, URL, "2040-01-01", "", "en", "UTC", "z"))


def documents(keys: Sequence[str]) -> Iterator[Value]:
    """Files that have the members or columns which the code looks up."""
    members = dict.fromkeys(keys, HARMLESS)
    if members:
        yield Value(f"{','.join(members)}\n{','.join(members.values())}\n")
        yield from (Value(json.dumps(one)) for one in (members, [members]))


def _archive() -> str:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo("z.txt"), "z")
    return to_text(content.getvalue())
