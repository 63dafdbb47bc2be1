"""Learns a route's slots by seeing what it asks the request for, through any helper or wrapper."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ...core import workspace
from ...core.inputs import Slot
from ...core.markers import has_word
from ..json_spy import is_read_directly, spy_json

Note = Callable[[Slot], None]

_CONTAINERS = {"args": "query", "form": "form", "cookies": "cookie", "files": "file"}
_LOOKUPS = ("__getitem__", "get", "getlist", "__contains__")
_LISTINGS = ("keys", "items", "values", "lists", "to_dict", "__iter__", "__len__")
_OWN_HEADERS = frozenset({"host", "content-type", "content-length", "cookie", "transfer-encoding"})
_HEADER_PROPERTIES = {"referrer": "Referer", "user_agent": "User-Agent", "origin": "Origin"}
_WHOLE_QUERY = ("url", "full_path")


@contextlib.contextmanager
def discovering(note: Note) -> Iterator[None]:
    from flask import Request
    from werkzeug.datastructures import EnvironHeaders

    with contextlib.ExitStack() as patches:

        def patch(owner: type, name: str, replacement: Any) -> None:
            if name in vars(owner):
                patches.callback(setattr, owner, name, vars(owner)[name])
            else:
                patches.callback(delattr, owner, name)
            setattr(owner, name, replacement)

        patch(Request, "__getattribute__", _spying_attributes(note))
        for name in ("__getitem__", "get", "getlist", "get_all"):
            patch(EnvironHeaders, name, _spying_lookup(getattr(EnvironHeaders, name), "header", note))
        for name in ("keys", "items", "values", "__iter__"):
            patch(EnvironHeaders, name, _spying_listing(getattr(EnvironHeaders, name), "header", note))
        yield


def _asked_by_application() -> bool:
    """False for what Flask reads for itself on every request."""
    frame: Any = sys._getframe(2)
    while frame is not None:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if workspace.is_target(frame.f_code.co_filename):
            return True
        # WTForms looks for each field among the files too. `validators` lists its fields, with their types.
        if package in ("flask", "wtforms", __name__.partition(".")[0]):
            return False
        if package != "werkzeug":
            return True
        frame = frame.f_back
    return False


def _spying_lookup(real: Callable[..., Any], kind: str, note: Note) -> Callable[..., Any]:
    def lookup(container: Any, key: Any, *args: Any, **kwargs: Any) -> Any:
        is_ours = kind == "header" and str(key).lower() in _OWN_HEADERS
        if isinstance(key, str) and not is_ours and not has_word(key) and _asked_by_application():
            if kind == "file":
                note(Slot("file_name", key))
            note(Slot(kind, key))
        return real(container, key, *args, **kwargs)

    return lookup


def _spying_listing(real: Callable[..., Any], kind: str, note: Note) -> Callable[..., Any]:
    def listing(container: Any, *args: Any, **kwargs: Any) -> Any:
        if _asked_by_application():
            _note_any_name(kind, note)
        result = real(container, *args, **kwargs)
        return spy_json(result, kind, "", note) if isinstance(result, dict) and kind != "file" else result

    return listing


def _note_any_name(kind: str, note: Note) -> None:
    if kind == "file":
        note(Slot("file_name", "file"))
        note(Slot("file", "file"))
    else:
        note(Slot(f"{kind}_name", ""))
        note(Slot(f"{kind}_value", ""))


def _spy_container(container: Any, kind: str, note: Note) -> None:
    base = type(container)
    if not hasattr(base, "_spying"):
        methods = {name: _spying_lookup(getattr(base, name), kind, note) for name in _LOOKUPS if hasattr(base, name)}
        methods |= {name: _spying_listing(getattr(base, name), kind, note) for name in _LISTINGS if hasattr(base, name)}
        with contextlib.suppress(TypeError):
            container.__class__ = type(base.__name__, (base,), {**methods, "_spying": True, "__slots__": ()})


def _spying_attributes(note: Note) -> Callable[[Any, str], Any]:
    def read(request: Any, name: str) -> Any:
        if name in ("json", "get_json") and _asked_by_application():
            note(Slot("json", ""))
        found = object.__getattribute__(request, name)
        if name in _CONTAINERS:
            _spy_container(found, _CONTAINERS[name], note)
        elif name == "values":
            _spy_container(found, "query", note)
        elif name == "get_json":
            return lambda *args, **kwargs: spy_json(found(*args, **kwargs), "json", "", note)
        elif name in ("data", "get_data", "stream") and is_read_directly():
            note(Slot("body", ""))
        elif (name == "query_string" or name in _WHOLE_QUERY) and is_read_directly():
            _note_any_name("query", note)
        elif name in _HEADER_PROPERTIES and _asked_by_application():
            note(Slot("header", _HEADER_PROPERTIES[name]))
        return found

    return read
