"""Gives Atheris's coverage only to the target's functions that have run. Instrumenting all imports is slow."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterable
from types import CodeType, FunctionType
from typing import Any

from ..core import workspace

_functions: dict[CodeType, list[FunctionType]] = {}
_done: set[CodeType] = set()


def index_functions() -> None:
    """Call before `gc.freeze()`, which hides objects from this walk, and again for what is imported later."""
    for thing in gc.get_objects():
        if type(thing) is FunctionType and workspace.is_target(thing.__code__.co_filename):
            _functions.setdefault(thing.__code__, []).append(thing)


def instrument(atheris: Any, codes: Iterable[CodeType]) -> None:
    fresh = [code for code in codes if code not in _done]
    if any(code not in _functions for code in fresh):
        index_functions()
    for code in fresh:
        _done.add(code)
        # A function that Atheris cannot rewrite is still fuzzed, without its feedback.
        with contextlib.suppress(Exception):
            owners = _functions.get(code, ())
            patched = atheris.patch_code(code, True, True) if owners else code
            _done.add(patched)
            for function in owners:
                function.__code__ = patched
