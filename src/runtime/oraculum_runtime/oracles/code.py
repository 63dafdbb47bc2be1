"""Code injection, by Python's own parser. Code that holds input is recorded and never run."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType
from typing import Any

from ..core.markers import MARKER, is_marker
from ..core.observation import Observation, Record, text_of
from ..hooks import state
from ..hooks.call import Call
from .shared.injection import Injection, Parsed

_NAMES_CODE = re.compile("code|script|source|program|statement")


class Code(Injection):
    language = "Python code"
    _last_compiled: Any = None

    def install(self) -> None:
        super().install()
        state.listen("compile", lambda arguments: setattr(self, "_last_compiled", arguments[0]))

    def intercept(self, call: Call) -> Any:
        text = self._source(call.argument())
        if text is None:
            return call.proceed()
        if call.callee not in (eval, exec):
            # `ast.literal_eval` and the like take code's form and do not run it.
            call.record(text, mode=None)
            return call.proceed()
        scope = call.args[1] if len(call.args) > 1 else call.kwargs.get("globals")
        is_confined = isinstance(scope, dict) and scope.get("__builtins__", builtins) not in (builtins, vars(builtins))
        mode = "exec" if isinstance(call.argument(), CodeType) else call.callee.__name__
        # Where the caller has bound the marker itself, calling it is what the expression is for.
        is_confined |= any(_binds_marker(names) for names in call.args[1:] if isinstance(names, Mapping))
        call.record(text, mode=mode, is_confined=is_confined)
        return "" if state.may_hold_input(text) else call.proceed()

    def _source(self, code: Any) -> str | None:
        if not isinstance(code, CodeType):
            return text_of(code)
        compiled = self._last_compiled
        text = ast.unparse(compiled) if isinstance(compiled, ast.AST) else text_of(compiled)
        # The last compilation may have been another's.
        return text if text is not None and _compiles_to(text, code) else None

    def probes(self, harmless: Observation) -> Iterable[str]:
        return code_probes()

    def is_chosen_by(self, name: str, text: str, harmless: Observation) -> bool:
        """A parser that evaluates its text has a flaw. A function that is handed code does not."""
        return super().is_chosen_by(name, text, harmless) and _NAMES_CODE.search(name) is not None

    def parse(self, record: Record) -> Parsed | None:
        mode = record.get("mode")
        return None if mode is None else parse_python(record["text"], mode, record["is_confined"])


def _compiles_to(text: str, code: CodeType) -> bool:
    for mode in ("eval", "exec", "single"):
        with contextlib.suppress(SyntaxError, ValueError):
            if compile(text, "", mode, dont_inherit=True).co_names == code.co_names:
                return True
    return False


def _binds_marker(names: Mapping[str, Any]) -> bool:
    """A mapping that answers every name hides the builtins too."""
    return MARKER in names or hasattr(names, "__missing__")


def code_probes() -> Iterator[str]:
    for payload in (f"{MARKER}()", f"{MARKER}.__class__"):
        yield from (payload, f"1+{payload}", f"{payload}#", f"x\n{payload}", f"x)+{payload}#")
        for quote in ("'", '"', "'''", '"""'):
            yield f"{quote}+{payload}+{quote}"
        yield from (f"\\'+{payload}#", f'\\"+{payload}#', f"{{{payload}}}")
    yield f"import {MARKER}"


@functools.lru_cache(maxsize=512)
def parse_python(text: str, mode: str, is_confined: bool) -> Parsed | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text.lstrip(" \t") if mode == "eval" else text, mode=mode)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    nodes = list(ast.walk(tree))
    code = [fragment for node in nodes if (fragment := _as_code(node, is_confined))]
    return Parsed(tuple(type(node).__name__ for node in nodes), tuple(code))


def _as_code(node: ast.AST, is_confined: bool) -> str | None:
    """Bare names and arithmetic do not count, since calculators allow them. Without builtins, nor do calls."""
    if isinstance(node, ast.Attribute) and _is_marker_name(node.value) and node.attr.startswith("__"):
        return f"{MARKER}.__"
    if is_confined:
        return None
    if isinstance(node, ast.Call) and _is_marker_name(node.func):
        return f"{MARKER}("
    if isinstance(node, ast.Import) and any(is_marker(alias.name) for alias in node.names):
        return f"import {MARKER}"
    return None


def _is_marker_name(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and is_marker(node.id)
