"""Learns a request's slots, and values for them, by seeing what the code and its validators ask for."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ..core import workspace
from ..core.errors import describe
from ..core.inputs import Slot, Value
from ..core.markers import HARMLESS
from ..hooks import state
from . import samples, validators
from .frameworks.base import Application
from .http import Request
from .json_spy import Note, spy_json

_AS_JSON = ("[1]", f'["{HARMLESS}"]', json.dumps({HARMLESS: HARMLESS}), f'"{HARMLESS}"')

# Values that are likely to pass, by the slots that were last seen to want them.
suggestions: dict[Slot, list[Value]] = {}
# Those whose values were refused in the request that was last watched.
refused: list[Slot] = []

# Those that take nothing but their suggestions.
closed: set[Slot] = set()

_request: Request | None = None
_values: dict[Slot, Value] = {}


def note_request(request: Request, values: dict[Slot, Value]) -> None:
    global _request, _values
    _request, _values = request, values


@contextlib.contextmanager
def discovering(application: Application, note: Note) -> Iterator[None]:
    refused.clear()
    with contextlib.ExitStack() as patches:

        def wrap(owner: Any, name: str, wrapper: Callable[[Any], Any]) -> None:
            patches.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, wrapper(getattr(owner, name)))

        for module, name, method, read in validators.READERS:
            if owner := getattr(sys.modules.get(module), name, None):
                wrap(owner, method, lambda real, read=read: _reading_fields(real, read, note))  # type: ignore[misc]
        wrap(json.JSONDecoder, "decode", lambda real: _spying_on_json(real, note))
        patches.enter_context(application.discovering(note))
        yield


def _reading_fields(real: Any, read: Callable[[Any], Iterator[validators.Field]], note: Note) -> Any:
    def validate(owner: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return real(owner, *args, **kwargs)
        finally:
            try:
                for field in read(owner):
                    _note_field(field, note)
            except Exception as error:
                state.seen.assume(f"the fields of `{type(owner).__name__}` could not be read ({describe(error)})")

    return validate


def _note_field(field: validators.Field, note: Note) -> None:
    if field.is_file:
        slots = [Slot("file_name", field.name), Slot("file", field.name)]
        is_picture = any(one.text.endswith(".png") for one in field.values)
        suggestions[slots[1]] = [Value(samples.PICTURE)] if is_picture else []
    else:
        kinds = {where.kind for where in _values}
        is_json = "json" in kinds or (field.is_json and not kinds & {"form", "file"})
        kind = "query" if _request and _request.method == "GET" else "json" if is_json else "form"
        slots = [
            next(
                (where for where in _values if where.name == field.name and where.kind != "path"),
                Slot(kind, field.name),
            )
        ]
    suggestions[slots[0]] = field.values
    (closed.add if field.is_closed else closed.discard)(slots[0])
    for where in slots:
        note(where)
    refused.extend(slots if field.is_refused else ())


def _spying_on_json(real: Any, note: Note) -> Any:
    def decode(decoder: Any, text: str, *args: Any, **kwargs: Any) -> Any:
        if sys._getframe(2).f_globals.get("__name__", "").startswith(__name__.partition(".")[0]):
            return real(decoder, text, *args, **kwargs)
        is_body = _request is not None and _request.method != "GET" and text == _request.body.decode(errors="replace")
        if is_body:
            note(Slot("json", ""))
        try:
            data = real(decoder, text, *args, **kwargs)
        except ValueError:
            for where in (where for where, value in _values.items() if value.text == text and not is_body):
                suggestions[where] = list(map(Value, _AS_JSON))
                refused.append(where)
            raise
        # Libraries that check types take no subclass of `str`, and say themselves what they want.
        is_checked = any(name in sys.modules for name in ("fastapi", "connexion", "rest_framework.parsers"))
        return spy_json(data, "json", "", note) if is_body and (not is_checked or _is_read_by_target()) else data

    return decode


def _is_read_by_target() -> bool:
    return workspace.is_target(sys._getframe(3).f_code.co_filename)
