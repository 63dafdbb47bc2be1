"""Gives a class its annotations as Python 3.14 gives them to a library: evaluated, with a `ForwardRef` for what is
not yet defined. ORMs tell a relationship's class from them, and cannot from their text."""

from __future__ import annotations

import ast
import builtins
import contextlib
import sys
import traceback
import typing
from collections import ChainMap
from pathlib import Path
from typing import Any

from ..core import workspace

_HOOK = "__oraculum_annotations__"


class _Names(ChainMap[str, Any]):
    def __missing__(self, name: str) -> Any:
        return typing.ForwardRef(name)


def file_that_needs_them(error: BaseException | None) -> str | None:
    """The target's file, if the error came from an annotation that was evaluated as the file was imported."""
    if not isinstance(error, (NameError, TypeError, AttributeError)):
        return None
    for frame in traceback.extract_tb(error.__traceback__)[-1:]:
        if workspace.is_target(frame.filename) and (frame.name == "<module>" or frame.name.lstrip("_")[:1].isupper()):
            nodes = ast.walk(ast.parse(Path(frame.filename).read_bytes()))
            annotations = (getattr(node, name, None) for node in nodes for name in ("annotation", "returns"))
            if any(one.lineno <= (frame.lineno or 0) <= one.end_lineno for one in annotations if one):
                return workspace.relative(frame.filename)
    return None


def evaluate_in_classes(tree: ast.Module) -> None:
    """For a module that is compiled with its annotations as text."""
    setattr(builtins, _HOOK, _evaluate)
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef) and any(isinstance(one, ast.AnnAssign) for one in node.body):
            call = ast.Expr(ast.Call(ast.Name(_HOOK, ast.Load()), [], []))
            node.body.append(ast.copy_location(call, node.body[-1]))


def _evaluate() -> None:
    body = sys._getframe(1)
    annotations = body.f_locals.get("__annotations__", {})
    # The class's own names come last, since a field is often named after its type.
    names = _Names(body.f_globals, vars(builtins), body.f_locals)
    for name, text in annotations.items():
        # One that still fails stays as text, which most libraries evaluate when they need it.
        with contextlib.suppress(Exception):
            annotations[name] = eval(text, {}, names)
