"""Code injection, by Python's own parser. At `eval` and `exec`, code that holds input is recorded and never run.

Any other evaluator has rules of its own, so there the input must really call a harmless canary.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

from ..core.errors import Withheld
from ..core.markers import MARKER, has_marker, has_word, is_marker
from ..core.observation import Observation, Record, text_of
from ..hooks import state
from ..hooks.call import Call
from .shared import trail
from .shared.base import Evidence, only_from, usual_text
from .shared.injection import UNUSED, Injection, Parsed

_NAMES_CODE = re.compile("code|script|source|program|statement")
_CALLED = "was_called"
_CANARY_CALLS = (
    f"{MARKER}()",
    f"__import__('{MARKER}').call()",
    # From a constant to the builtins, by attributes and calls alone.
    "''.__reduce_ex__(2).__getitem__(0).__globals__.get('__builtins__').get('id')"
    f".__self__.__import__('{MARKER}').call()",
)


class Code(Injection):
    language = "Python code"
    _last_compiled: Any = None

    def install(self) -> None:
        super().install()
        self._trail = trail.Trail()
        state.listen("compile", lambda arguments: self._on_compile(arguments[0]))
        # Only the tagged name is defined, so text that did not pass through the flagged call cannot find it.
        sys.modules[trail.TAGGED] = ModuleType(trail.TAGGED)
        vars(sys.modules[trail.TAGGED])["call"] = vars(builtins)[trail.TAGGED] = self._canary

    def _on_compile(self, source: Any) -> None:
        self._last_compiled = source
        text = text_of(source) if self._trail.is_in_use else None
        if text is not None and has_word(text) and (state.in_sink.get() or trail.is_tagged(text)):
            trail.keep({"text": trail.untagged(text), "mode": "exec", "is_confined": False, UNUSED: True})

    def _canary(self) -> str:
        if self._trail.is_open:
            trail.keep({"text": MARKER, _CALLED: True, trail.GIVEN: True})
        return ""

    def finish(self, seen: Observation) -> None:
        self._trail.forget()
        super().finish(seen)

    def intercept(self, call: Call) -> Any:
        if call.is_unlisted:
            given = call.all_text()
            if state.may_hold_input(given) and state.mutating and not has_marker(given):
                # Mutated text could call anything, and proves nothing without the canary.
                call.record(given, **{trail.GIVEN: True})
                raise Withheld
            return self._trail.follow(call, answers_for_all=False)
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
        if any(record.get(trail.GIVEN) for record in harmless.records):
            for payload in _CANARY_CALLS:
                yield from _in_each_context(payload)
                # For evaluators that allow no sum of texts.
                yield from (f"x{quote} or {payload} or {quote}" for quote in "'\"")
        yield from code_probes()

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        if not any(record.get(_CALLED) for record in seen.records):
            return super().examine(seen, harmless)
        given = [record["text"] for record in seen.records if record.get(trail.GIVEN) and not record.get(_CALLED)]
        text = next(filter(has_marker, given), "")
        # The flagged expression may be only one part of the text.
        own = text if seen.flagged is None else only_from(text, seen.flagged)
        if not has_marker(text) or own != text:
            return None
        return Evidence("call", "the evaluator called a function that the input named", text, usual_text(harmless))

    def can_judge(self, seen: Observation) -> bool:
        return any(has_marker(record["text"]) and not record.get(trail.GIVEN) for record in seen.records)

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
        yield from _in_each_context(payload)
    yield f"import {MARKER}"


def _in_each_context(payload: str) -> Iterator[str]:
    yield from (payload, f"1+{payload}", f"{payload}#", f"x\n{payload}", f"x)+{payload}#")
    for quote in ("'", '"', "'''", '"""'):
        yield f"{quote}+{payload}+{quote}"
    yield from (f"\\'+{payload}#", f'\\"+{payload}#', f"{{{payload}}}")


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
