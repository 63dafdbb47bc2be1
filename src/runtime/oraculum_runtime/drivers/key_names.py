"""Reads slots from the source of the functions that ran, for frameworks whose requests are not watched."""

from __future__ import annotations

import ast
import functools
import linecache
import re
from collections.abc import Iterator
from types import CodeType

from ..core.inputs import Slot

_GETTERS = re.compile(r"get(list|all|one|first|value|_param|_header|_cookie|_(query_|body_)?arguments?)?|pop")
_OF_A_REQUEST = re.compile(r"\b(req|request|args|params|query|form|self\.get_\w+)\b")
_PAIR = re.compile(r"([\w-]+)=(\w+)")
_KEY = re.compile(r"[A-Za-z_][\w-]{0,39}")
# The kinds of slot, by the container that the key is looked up in. The first match wins.
_KINDS = (
    (re.compile(r"^environ(\.get)?$|settings|config|session|match_info|path_params|\bapp\b|\bos\."), ()),
    (re.compile(r"cookie", re.IGNORECASE), ("cookie",)),
    (re.compile(r"header|META"), ("header",)),
    (re.compile(r"FILES|\bfiles\b"), ("file_name", "file")),
    (re.compile(r"GET|query"), ("query",)),
    (re.compile(r"POST|form|body_arg"), ("form",)),
    (re.compile(r"json|media"), ("json",)),
)
_WHOLE_BODY = re.compile(r"request\.(body|text|read|content)\b|rfile\.read|wsgi\.input")


@functools.lru_cache(maxsize=4096)
def slots_in(code: CodeType, has_body: bool, *, only_in_requests: bool = False) -> list[Slot]:
    return list(_slots_in(code, has_body, only_in_requests))


def _slots_in(code: CodeType, has_body: bool, only_in_requests: bool) -> Iterator[Slot]:
    function = _functions(code.co_filename).get((code.co_firstlineno, code.co_name))
    if function is None:
        return
    for container, key in lookups_in(code):
        if only_in_requests and not _OF_A_REQUEST.search(container):
            continue
        unknown = ("query", "form", "json") if has_body else ("query",)
        for kind in next((kinds for pattern, kinds in _KINDS if pattern.search(container)), unknown):
            yield Slot(kind, key.removeprefix("HTTP_").replace("_", "-") if kind == "header" else key)
    yield from pairs_in(code)
    if has_body and _WHOLE_BODY.search(ast.unparse(function)):
        yield Slot("body", "")


def pairs_in(code: CodeType) -> dict[Slot, str]:
    """Middleware may look for a whole `name=value` in the raw query."""
    texts = (one.decode("latin-1") if isinstance(one, bytes) else one for one in code.co_consts)
    pairs = (_PAIR.fullmatch(text) for text in texts if isinstance(text, str))
    is_in_query = any("query_string" in str(one).lower() for one in (*code.co_consts, *code.co_names))
    return {Slot("query", pair[1]): pair[2] for pair in pairs if pair and is_in_query}


@functools.lru_cache(maxsize=4096)
def lookups_in(code: CodeType) -> list[tuple[str, str]]:
    """The container and the key of each constant look-up in the function."""
    function = _functions(code.co_filename).get((code.co_firstlineno, code.co_name))
    return list(_lookups(function)) if function else []


@functools.lru_cache(maxsize=256)
def _functions(filename: str) -> dict[tuple[int, str], ast.AST]:
    try:
        tree = ast.parse("".join(linecache.getlines(filename)))
    except (SyntaxError, ValueError):
        return {}
    functions = (node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)))
    return {(min(part.lineno for part in (node, *node.decorator_list)), node.name): node for node in functions}


def _lookups(function: ast.AST) -> Iterator[tuple[str, str]]:
    found: list[tuple[ast.expr, ast.expr]] = []
    for node in ast.walk(function):
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            found.append((node.value, node.slice))
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
            found.append((node.comparators[0], node.left))
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and _GETTERS.fullmatch(node.func.attr):
            found.extend((node.func, key) for key in node.args[:1])
    for container, key in sorted(found, key=lambda pair: (pair[1].lineno, pair[1].col_offset)):
        if isinstance(key, ast.Constant) and isinstance(key.value, str) and _KEY.fullmatch(key.value):
            yield ast.unparse(container), key.value
