"""Tells which of the target's functions a route's handler leads to."""

from __future__ import annotations

import contextlib
import inspect
from typing import Any

from ..core import workspace

_WRAPPING = ("__wrapped__", "view_class", "cls", "__func__", "func")


def functions_behind(view: Any, visited: set[int]) -> set[str]:
    """As `file.py:function`. Looks through decorators, with or without `functools.wraps`, and class-based views."""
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
    names = set()
    if inspect.isfunction(view):
        code = view.__code__
        if workspace.is_target(code.co_filename):
            names.add(f"{workspace.relative(code.co_filename)}:{code.co_name}")
        for cell in view.__closure__ or ():
            with contextlib.suppress(ValueError):
                inner.append(cell.cell_contents if inspect.isfunction(cell.cell_contents) else None)
    return names.union(*(functions_behind(item, visited) for item in inner if item is not None))
