"""Tells which of the target's functions a route's handler leads to."""

from __future__ import annotations

import contextlib
import inspect
import re
from types import CodeType
from typing import Any

from ..core import workspace

_WRAPPING = ("__wrapped__", "view_class", "cls", "__func__", "func")


def functions_behind(view: Any, visited: set[int]) -> set[str]:
    """As `file.py:function`."""
    return {f"{workspace.relative(code.co_filename)}:{code.co_name}" for code in _codes_behind(view, visited)}


def mentions(view: Any, pattern: re.Pattern[str]) -> bool:
    """Whether its code has such a name or such a short text."""
    texts = (one for code in _codes_behind(view, set()) for one in (*code.co_consts, *code.co_names, *code.co_varnames))
    return any(isinstance(text, str) and " " not in text and pattern.search(text) for text in texts)


def _codes_behind(view: Any, visited: set[int]) -> set[CodeType]:
    """Looks through decorators, with or without `functools.wraps`, and class-based views."""
    if id(view) in visited:
        return set()
    visited.add(id(view))
    inner: list[Any]
    if inspect.isclass(view):
        inner = [member for owner in view.__mro__ for member in vars(owner).values() if inspect.isfunction(member)]
    else:
        inner = [getattr(view, name, None) for name in _WRAPPING]
        # A responder that is a method may lead to any other of its class.
        inner += [type(view.__self__)] if inspect.ismethod(view) else []
    codes = set()
    if inspect.isfunction(view):
        code = view.__code__
        if workspace.is_target(code.co_filename):
            codes.add(code)
        for cell in view.__closure__ or ():
            with contextlib.suppress(ValueError):
                inner.append(cell.cell_contents if inspect.isfunction(cell.cell_contents) else None)
    return codes.union(*(_codes_behind(item, visited) for item in inner if item is not None))
