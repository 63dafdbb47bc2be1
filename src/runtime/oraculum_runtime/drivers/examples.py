"""Reads the project's own tests for the values that they pass. The tests are parsed, and never run."""

from __future__ import annotations

import ast
import contextlib
import functools
import json
import re
from collections.abc import Iterator
from pathlib import Path

from ..core import workspace
from ..core.inputs import Value
from .public import is_test_file

_MAX_FILES = 12
_MAX_VALUES = 8
_MAX_BYTES = 4096


def preload() -> None:
    """So that no fork reads them again."""
    _tests()


@functools.cache
def _tests() -> dict[Path, str]:
    paths = (path for path in Path(workspace.root).rglob("*.py") if is_test_file(str(path)))
    return {path: path.read_text(errors="replace") for path in sorted(paths) if path.is_file()}


@functools.cache
def _trees(mentioning: str) -> list[tuple[Path, ast.AST]]:
    trees: list[tuple[Path, ast.AST]] = []
    for path in [path for path, text in _tests().items() if mentioning in text][:_MAX_FILES]:
        with contextlib.suppress(SyntaxError, ValueError):
            trees.append((path, ast.parse(_tests()[path])))
    return trees


@functools.cache
def for_argument(callee: str, name: str, position: int | None) -> list[Value]:
    values: list[Value] = []
    for path, tree in _trees(f"{callee}("):
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            if getattr(call.func, "attr", getattr(call.func, "id", None)) == callee:
                given = [keyword.value for keyword in call.keywords if keyword.arg == name]
                for node in given or call.args[position : position + 1] if position is not None else given:
                    values += _values(node, path, tree)
    return list(dict.fromkeys(values))[:_MAX_VALUES]


@functools.cache
def for_parameter(path_piece: str, name: str) -> list[Value]:
    """From the dictionaries in tests that name the route."""
    values: list[Value] = []
    for path, tree in _trees(path_piece):
        for members in (node for node in ast.walk(tree) if isinstance(node, ast.Dict)):
            for key, node in zip(members.keys, members.values):
                if isinstance(key, ast.Constant) and key.value == name:
                    values += _values(node, path, tree)
    return list(dict.fromkeys(values))[:_MAX_VALUES]


def _values(node: ast.expr, test: Path, tree: ast.AST) -> Iterator[Value]:
    for expression in _assigned_to(node.id, tree) if isinstance(node, ast.Name) else [node]:
        try:
            literal = ast.literal_eval(expression)
        except (ValueError, TypeError, SyntaxError):
            yield from _fixtures(expression, test)
            continue
        if isinstance(literal, bytes):
            yield Value(literal[:_MAX_BYTES].decode("utf-8", "surrogateescape"), ("bytes",))
        elif isinstance(literal, str):
            yield Value(literal[:_MAX_BYTES])
        else:
            with contextlib.suppress(TypeError):
                yield Value(json.dumps(literal), ("literal",))


def _assigned_to(name: str, tree: ast.AST) -> list[ast.expr]:
    assignments = (node for node in ast.walk(tree) if isinstance(node, ast.Assign))
    return [one.value for one in assignments if any(getattr(target, "id", None) == name for target in one.targets)]


def _fixtures(expression: ast.expr, test: Path) -> Iterator[Value]:
    """The content of files beside the test that the expression names."""
    for node in ast.walk(expression):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and re.fullmatch(r"[\w/-]+\.\w+", node.value):
            for path in sorted(test.parent.rglob(Path(node.value).name))[:1]:
                if path.is_file() and path.stat().st_size <= _MAX_BYTES:
                    text = path.read_text(errors="surrogateescape")
                    yield from (Value(text, shape) for shape in ((), ("file",), ("stream",)))
