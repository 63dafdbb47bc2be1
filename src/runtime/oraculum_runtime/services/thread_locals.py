"""Keeps track of thread-local objects, so that one thread can act as two."""

from __future__ import annotations

import contextlib
import copy
import sys
import threading
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..core import workspace

_PLAIN = (type(None), bool, int, float, str, bytes, tuple, list, dict, set)
_Real: Any = threading.local


@dataclass
class _Known:
    reference: weakref.ref[Any]
    arguments: tuple[tuple[Any, ...], dict[str, Any]]
    is_targets: bool
    at_start: dict[str, Any] = field(default_factory=dict)
    # The attributes of the other thread, once it has run.
    other: dict[str, Any] | None = None


_known: dict[int, _Known] = {}


def install() -> None:
    class local(_Real):  # type: ignore[misc]
        __slots__ = ()

        def __new__(cls, /, *args: Any, **kwargs: Any) -> Any:
            made = super().__new__(cls, *args, **kwargs)
            key, known, is_targets = id(made), _known, workspace.is_target(sys._getframe(1).f_code.co_filename)
            known[key] = _Known(weakref.ref(made, lambda _: known.pop(key, None)), (args, kwargs), is_targets)
            return made

    threading.local = local


def _each() -> list[tuple[_Known, Any, dict[str, Any]]]:
    """With this thread's attributes."""
    alive = [(known, known.reference()) for known in _known.copy().values()]
    return [(known, one, _Real.__getattribute__(one, "__dict__")) for known, one in alive if one is not None]


def remember_start() -> None:
    """Both threads have what was set at import, but for libraries' objects, such as connections."""
    for known, _, attributes in _each():
        known.at_start = {
            name: copy.copy(value) if type(value) in _PLAIN else value
            for name, value in attributes.items()
            if known.is_targets or type(value) in _PLAIN
        }


@contextlib.contextmanager
def exchanged() -> Iterator[None]:
    """Inside, each object has the other thread's attributes."""
    kept = [(known, one, attributes, dict(attributes)) for known, one, attributes in _each()]
    try:
        for known, one, attributes, _ in kept:
            attributes.clear()
            if known.other is not None:
                attributes.update(known.other)
            elif type(one).__init__ is _Real.__init__:
                attributes.update(known.at_start)
            else:
                type(one).__init__(one, *known.arguments[0], **known.arguments[1])
        yield
    finally:
        for known, _, attributes, own in kept:
            known.other = dict(attributes)
            attributes.clear()
            attributes.update(own)
