"""Wraps watched sites as their modules are imported.

Patching a library by name misses aliases, and C types cannot be patched at all. Rewriting
`f(x)` to `__oraculum_call__(key, f)(x)` sees the real callee, and leaves frames as they were.
"""

from __future__ import annotations
import __future__

import ast
import builtins
import os
from collections.abc import Callable, Iterable
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from types import CodeType

from ..core import workspace
from ..core.sites import Site
from . import lazy_annotations, system_folders

_CALL_HOOK = "__oraculum_call__"
_VALUE_HOOK = "__oraculum_value__"

_sites_by_file: dict[str, set[Site]] = {}
# Sites whose file was compiled and holds no such node.
missing: set[Site] = set()
# Files that count on annotations being evaluated only when asked for, as they are from Python 3.14.
with_lazy_annotations: set[str] = set()
are_all_annotations_lazy = False


def install(sites: Iterable[Site], on_call: Callable[..., object], on_value: Callable[..., object]) -> None:
    first_time = not hasattr(builtins, _CALL_HOOK)
    for site in sites:
        _sites_by_file.setdefault(os.path.realpath(os.path.join(workspace.root, site.file)), set()).add(site)
    setattr(builtins, _CALL_HOOK, on_call)
    setattr(builtins, _VALUE_HOOK, on_value)
    if first_time:
        _patch_loader()


def is_registered(site: Site) -> bool:
    return any(site in sites for sites in _sites_by_file.values())


def _patch_loader() -> None:
    # The loader's class is patched, so modules that are loaded by path are wrapped too.
    cached_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        path = os.path.abspath(loader.get_filename(name))
        if not workspace.is_target(path):
            return cached_code(loader, name)
        return compile_target(decode_source(loader.get_data(path)), os.path.realpath(path))

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


def compile_target(source: str, path: str) -> CodeType:
    sites, names_system_folders = _sites_by_file.get(path, ()), system_folders.are_named_in(source)
    is_lazy = workspace.relative(path) in with_lazy_annotations
    is_lazy |= are_all_annotations_lazy and "from __future__ import annotations" not in source
    flags = __future__.annotations.compiler_flag if is_lazy else 0
    if not (sites or names_system_folders or flags):
        return _compile(source, path, flags)
    tree = ast.parse(source, path)
    if names_system_folders:
        system_folders.move(tree)
    wrapped: dict[ast.AST, list[Site]] = {}
    expressions = [node for node in ast.walk(tree) if isinstance(node, ast.expr)]
    for site in sites:
        node = _find(site, expressions)
        if node is None:
            missing.add(site)
        else:
            wrapped.setdefault(node, []).append(site)
    _Wrapper(wrapped).visit(tree)
    if flags:
        lazy_annotations.evaluate_in_classes(tree)
    return _compile(ast.fix_missing_locations(tree), path, flags)


def _compile(source: str | ast.Module, path: str, flags: int) -> CodeType:
    code: CodeType = compile(source, path, "exec", flags, dont_inherit=True)
    return code


def _find(site: Site, expressions: list[ast.expr]) -> ast.expr | None:
    for node in expressions:
        if (node.lineno, node.col_offset, node.end_lineno, node.end_col_offset) == site.span:
            if isinstance(node, ast.Call) or (site.callee is None and _is_read(node)):
                return node
    return _find_in_f_string(site, expressions) if site.callee else None


def _is_read(node: ast.expr) -> bool:
    return isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and not isinstance(node, (ast.Starred, ast.Slice))


def _find_in_f_string(site: Site, expressions: list[ast.expr]) -> ast.expr | None:
    """Before Python 3.12, positions inside an f-string are unreliable. So match by name, if that is unique."""
    wanted = ast.unparse(ast.parse(f"({site.callee})", mode="eval"))
    calls = {
        inner
        for node in expressions
        if isinstance(node, ast.JoinedStr) and node.lineno <= site.span[0] <= (node.end_lineno or node.lineno)
        for inner in ast.walk(node)
        if isinstance(inner, ast.Call) and ast.unparse(inner.func) == wanted
    }
    return calls.pop() if len(calls) == 1 else None


class _Wrapper(ast.NodeTransformer):
    def __init__(self, wrapped: dict[ast.AST, list[Site]]) -> None:
        self.wrapped = wrapped

    def visit(self, node: ast.AST) -> ast.AST:
        result = self.generic_visit(node)
        for site in self.wrapped.get(node, ()):
            if site.callee is not None and isinstance(node, ast.Call):
                node.func = _hooked(_CALL_HOOK, site, node.func)
            elif isinstance(result, ast.expr):
                result = _hooked(_VALUE_HOOK, site, result)
        return result


def _hooked(hook: str, site: Site, node: ast.expr) -> ast.expr:
    wrapper = ast.Call(ast.Name(hook, ast.Load()), [ast.Constant(site.key), node], [])
    return ast.copy_location(wrapper, node)
