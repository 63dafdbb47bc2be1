"""Reads and writes a request as the analyst types it: HTTP, with marks and placeholders."""

from __future__ import annotations

import base64
import binascii
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from urllib.parse import unquote

from ..core import encoders
from ..core.errors import Blocked
from ..core.inputs import Case, Slot, Value
from ..core.markers import HARMLESS
from ..core.observation import Observation
from ..core.scenario import ADMIN, ANONYMOUS, MAIL, ROWS, USER, Step, Taken
from . import http
from .identity import PASSWORD
from .request_slots import of_body, of_fields
from .route_table import RouteTable, filled

TOKEN = "{{token}}"

_ACTORS = (ANONYMOUS, USER, ADMIN)
_QUOTED = r'"(?:[^"\\\n]|\\.)+"'
_PLACEHOLDER = re.compile(rf"\{{\{{(?:token|base64 ([^{{}}]*)|from (\d+) after ({_QUOTED}) until ({_QUOTED}))\}}\}}")
_MARK = re.compile("§([^§\n]*)§")
_FIRST_LINE = re.compile(r"([A-Za-z]+) +(\S.*?)(?: HTTP/[\d.]+)?\s*")
# While a request is split into slots, digits stand in: they suit a path, a JSON string and a JSON number alike.
_STAND_IN = "739100{:04}"
_MARKED = _STAND_IN.format(9999)
_STANDS_IN = re.compile(r"739100\d{4}")
_BODY = Slot("body", "")


class Sent(NamedTuple):
    actor: str
    text: str


class Mark(NamedTuple):
    """A place in a slot, and the text that the analyst has there."""

    where: Slot
    text: str
    prefix: str = ""
    suffix: str = ""
    encodings: tuple[str, ...] = ()


@dataclass
class Written:
    step: Step
    # Each with the step as it is when our word stands there.
    marks: list[tuple[Mark, Step]] = field(default_factory=list)
    # The slots that take the actor's own token, each with the text before it.
    tokens: dict[Slot, str] = field(default_factory=dict)
    # The path of the page that it is sent from.
    page: str | None = None
    # What cannot be sent, and what else the analyst should know.
    omissions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def request(actor: str, *lines: str) -> Sent:
    """One of the analyst's requests, as lines of HTTP. The actor is signed in first."""
    return Sent(actor, "\n".join(lines))


def read(sent: Sent, earlier: Sequence[Step], table: RouteTable) -> Written:
    """`earlier` are the analyst's steps before it."""
    try:
        return _read(sent, earlier, table)
    except ValueError as error:
        raise Blocked(f"request {len(earlier) + 1} cannot be read: {error}") from None


def _read(sent: Sent, earlier: Sequence[Step], table: RouteTable) -> Written:
    if sent.actor not in _ACTORS:
        raise ValueError(f"unknown actor `{sent.actor}`; choose from {', '.join(_ACTORS)}")
    placeholders: dict[str, re.Match[str]] = {}

    def stand_in(found: re.Match[str]) -> str:
        digits = _STAND_IN.format(len(placeholders))
        placeholders[digits] = found
        return digits

    text = _PLACEHOLDER.sub(stand_in, sent.text.replace("{{password}}", PASSWORD))
    if broken := re.search(r"\{\{from\b[^\n]{0,60}", text):
        raise ValueError(f'`{broken[0]}` must read {{{{from 1 after "text" until "text"}}}}')
    typed = _MARK.sub(r"\1", text)
    variants = [
        (found[1], _MARK.sub(r"\1", text[: found.start()]) + _MARKED + _MARK.sub(r"\1", text[found.end() :]))
        for found in _MARK.finditer(text)
    ]
    # A list or an odd name is no slot of its own, so a body with a mark or a placeholder in one stays whole.
    splits = (_split(sent.actor, one, table, is_whole=False) for one in (typed, *(text for _, text in variants)))
    is_whole = any(_is_buried(value) for one in splits for value in one.step.values.values())
    written = _split(sent.actor, typed, table, is_whole=is_whole)
    for marked, variant in variants:
        step = replace(_split(sent.actor, variant, table, is_whole=is_whole).step, key=written.step.key)
        mark = _mark_in(step, written.step, marked)
        step = step.put(mark.where, Value(mark.prefix + HARMLESS + mark.suffix, mark.encodings))
        written.marks.append((mark, _filled_in(step, placeholders, earlier, {})))
    written.step = _filled_in(written.step, placeholders, earlier, written.tokens)
    return written


def _is_buried(value: Value) -> bool:
    return "literal" in value.encodings and bool(_STANDS_IN.search(value.text)) and not value.text.isdecimal()


def _split(actor: str, text: str, table: RouteTable, *, is_whole: bool) -> Written:
    head, _, body = text.lstrip("\n").partition("\n\n")
    first, *lines = head.rstrip("\n").split("\n")
    found = _FIRST_LINE.fullmatch(first)
    if found and found[1] == ROWS:
        return Written(Step(actor, ROWS, found[2], {_BODY: Value(body)} if body else {}))
    if found and found[1] == MAIL:
        return Written(Step(actor, MAIL, found[2]))
    if not found or not found[2].startswith("/"):
        raise ValueError("its first line must be a method and a path, such as `GET /notes?page=2`")
    method, (address, _, query) = found[1].upper(), found[2].partition("?")
    path, values = _routed(unquote(address, errors="surrogateescape"), method, table)
    written, headers = Written(Step(actor, method, path, values)), dict[str, str]()
    for line in lines:
        name, colon, given = line.partition(":")
        if not colon or " " in name.strip():
            raise ValueError(f"`{line[:60]}` is not a header; an empty line must come before the body")
        headers[name.strip().lower()] = given.strip()
    if headers.get("referer", "").startswith("/"):
        written.page, headers["referer"] = headers["referer"], f"http://{http.HOST}{headers['referer']}"
    if "host" in headers:
        written.omissions.append(f"the Host header is always {http.HOST}")
    if body:
        is_json = body.lstrip().startswith(("{", "["))
        headers.setdefault("content-type", "application/json" if is_json else "application/x-www-form-urlencoded")
    is_form = "urlencoded" in headers.get("content-type", "")
    in_body = of_body(method, headers, encoders.to_bytes(body.rstrip("\n") if is_form else body))
    if is_whole:
        in_body = iter([(_BODY, Value(body)), (Slot("header", "Content-Type"), Value(headers["content-type"]))])
    for where, value in (*of_fields("query", query), *_of_headers(headers), *in_body):
        if values.setdefault(where, value) is not value:
            written.omissions.append(f"{where} is repeated, and only its first value is sent")
    return written


def _routed(address: str, method: str, table: RouteTable) -> tuple[str, dict[Slot, Value]]:
    path, variables = table.match(address, method)
    if not variables:
        # A part that varies, or that would be read as a variable, becomes one.
        parts = address.split("/")
        variables = {f"part{at}": one for at, one in enumerate(parts) if _STANDS_IN.search(one) or set(one) & set("<#")}
        path = "/".join(f"<part{at}>" if f"part{at}" in variables else one for at, one in enumerate(parts))
    return path, {Slot("path", name): Value(text) for name, text in variables.items()}


def _of_headers(headers: Mapping[str, str]) -> Iterator[tuple[Slot, Value]]:
    for name, text in headers.items():
        if name == "cookie":
            pairs = (pair.strip().partition("=") for pair in text.split(";") if pair.strip())
            yield from ((Slot("cookie", cookie), Value(given)) for cookie, _, given in pairs)
        elif name not in http.SET_BY_CLIENT:
            yield Slot("header", name.title()), Value(text)


def _mark_in(variant: Step, typed: Step, marked: str) -> Mark:
    where = next((where for where, value in variant.values.items() if _MARKED in value.text), None)
    if where is None:
        raise ValueError(
            f"§{marked[:40]}§ is in a name, or in a repeated name's later value; only values can be marked"
        )
    prefix, _, suffix = variant.values[where].text.partition(_MARKED)
    if _STANDS_IN.search(prefix + marked + suffix):
        raise ValueError(f"{where} cannot hold both a mark and a placeholder")
    document, start = prefix + encoders.INPUT + suffix, prefix.lstrip()[:1]
    if where == _BODY and start in ("{", "[") and len(re.findall(r'(?<!\\)"', prefix)) % 2:
        return Mark(where, json.loads(f'"{marked}"', strict=False), encodings=(encoders.IN_JSON + document,))
    if where == _BODY and start == "<":
        return Mark(where, marked, encodings=(encoders.IN_XML + document,))
    # As the slot holds it, without the escapes of a query or of JSON.
    text = typed.values[where].text.removeprefix(prefix).removesuffix(suffix) if where in typed.values else marked
    return Mark(where, text, prefix, suffix)


def _filled_in(
    step: Step, placeholders: Mapping[str, re.Match[str]], earlier: Sequence[Step], tokens: dict[Slot, str]
) -> Step:
    for where, value in step.values.items():
        for digits, found in (pair for pair in placeholders.items() if pair[0] in value.text):
            prefix, _, suffix = value.text.partition(digits)
            if found[1] is not None:
                data = encoders.to_bytes(prefix) + _decoded(found[1]) + encoders.to_bytes(suffix)
                value = Value(encoders.to_text(data))
                step = step.put(where, value)
            elif suffix or _STANDS_IN.search(prefix):
                raise ValueError(f"`{found[0][:60]}` must be the only placeholder in {where}, and stand at its end")
            elif found[2] is None:
                step, tokens[where] = step.put(where, Value(prefix)), prefix
            elif 1 <= int(found[2]) <= len(earlier):
                source, is_literal = earlier[int(found[2]) - 1].key, "literal" in value.encodings
                taken = Taken(source, json.loads(found[3]), json.loads(found[4]), prefix, is_literal)
                step = replace(step.without(where), taken={**step.taken, where: taken})
            else:
                raise ValueError(f"{where} is taken from request {found[2]}, which does not come before it")
    return step


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except binascii.Error as error:
        raise ValueError(f"`{text[:40]}` is not base64 ({error})") from None


def placeholder_for(taken: Taken, number: int) -> str:
    return f"{{{{from {number} after {json.dumps(taken.after)} until {json.dumps(taken.until)}}}}}"


def write(step: Step, placeholders: Mapping[Slot, str], table: RouteTable) -> str:
    """`placeholders` has the text for each slot that the step takes from a reply."""
    if not step.is_request:
        return "\n\n".join([str(step), *(value.text for value in step.values.values())])
    texts, values = dict[str, str](), {**step.values, **table.fixed(step.method, step.path)}

    def stand_in(text: str) -> str:
        digits = _STAND_IN.format(len(texts))
        texts[digits] = text
        return digits

    for where, value in values.items():
        if where.kind in ("body", "file") and not value.wire().replace("\n", "").isprintable():
            values[where] = Value(stand_in(f"{{{{base64 {base64.b64encode(value.data()).decode()}}}}}"))
    for where, taken in step.taken.items():
        values[where] = Value(taken.prefix + stand_in(placeholders[where]), ("literal",) if taken.is_literal else ())
    address = filled(step.path, {**table.samples(step.method, step.path), **values})
    built = http.build(step.method, address, Case(values), Observation())
    built.headers = [(name, text) for name, text in built.headers if name not in ("Host", "Content-Length")]
    text = str(built).replace(" HTTP/1.1", "", 1).replace("\r\n", "\n")
    return _STANDS_IN.sub(lambda found: texts.get(found[0], found[0]), text)
