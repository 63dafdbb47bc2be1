"""Moves the system folders that the target names, such as `/tmp/uploads`, into scratch, where it may write."""

from __future__ import annotations

import ast
import os
import re

from ..core import workspace

_FOLDERS = r"(/tmp(?![\w.-])|/(var|srv|opt)/)"
_IN_SOURCE = re.compile(rf"[\"'](sqlite:///)?{_FOLDERS}")
_AT_START = re.compile(rf"(sqlite:///)?(?={_FOLDERS})")
_ROUTING = frozenset({"route", "get", "post", "put", "patch", "delete", "add_url_rule", "path"})

assumptions: list[str] = []


def are_named_in(source: str) -> bool:
    return _IN_SOURCE.search(source) is not None and workspace.is_within(workspace.root, workspace.scratch)


def move(tree: ast.AST) -> None:
    """Every mention moves alike, so the target's own comparisons of paths come out as they would have."""
    stand_in = os.path.join(workspace.scratch, "system")
    os.makedirs(os.path.join(stand_in, "tmp"), exist_ok=True)
    not_paths = {part for node in ast.walk(tree) for part in _not_whole_paths(node)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in not_paths:
            if match := _AT_START.match(node.value):
                node.value = match[0] + stand_in + node.value[match.end() :]
                assumptions[:] = ["system folders that the code names, such as /tmp, are empty ones in scratch"]


def _not_whole_paths(node: ast.AST) -> list[ast.expr]:
    """Strings that only look like paths: the end of a longer text, a substring to search for, or a route."""
    if isinstance(node, ast.JoinedStr):
        return node.values[1:]
    if isinstance(node, ast.BinOp):
        return [node.right]
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
        return [node.left]
    if isinstance(node, ast.Call) and getattr(node.func, "attr", getattr(node.func, "id", "")) in _ROUTING:
        return node.args[:1]
    return []
