"""NoSQL injection: the input became an operator of a MongoDB filter, or code in its `$where`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from ..core.markers import MARKER, has_marker
from ..core.observation import Observation, Record
from ..core.sites import Sink
from ..hooks.call import Call
from .shared import syntax
from .shared.injection import Injection, Parsed

# What follows these is a filter again. What follows any other operator is only compared.
_JOINS = frozenset({"$and", "$or", "$nor", "$not", "$elemMatch", "$match"})


class Nosql(Injection):
    language = "part of the filter's logic"
    parsers = ("tree_sitter", "tree_sitter_javascript")

    def intercept(self, call: Call) -> Any:
        given = call.argument()
        if isinstance(given, (dict, list)) and not call.is_project_code:
            call.record(json.dumps(given, default=str, skipkeys=True))
        return call.proceed()

    def unpacked_encodings(self, sink: Sink) -> list[tuple[str, ...]]:
        return [("literal",), ("document",)]

    def probes(self, harmless: Observation) -> Iterable[str]:
        yield from (json.dumps({operator: MARKER}) for operator in ("$ne", "$gt", "$regex"))
        yield from (f"x{quote}||{MARKER}()||{quote}" for quote in "'\"")
        yield from (f"1||{MARKER}()", f'x","z":{{"$ne":"{MARKER}"}},"y":"')

    def bolder_probes(self, probe: str) -> list[str]:
        """A few chosen comparisons may be a feature."""
        return [json.dumps({"$regex": MARKER})] if probe.startswith('{"$') else []

    def parse(self, record: Record) -> Parsed | None:
        parts = list(_operators(json.loads(record["text"])))
        return Parsed(tuple(name for name, _ in parts), tuple(code for _, code in parts if code))


def _operators(node: Any) -> Iterator[tuple[str, str]]:
    """Each operator, with the text that makes the marker its operand or code, or an empty text."""
    for key, member in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        if key == "$where" and isinstance(member, str):
            is_code = syntax.calls_marker(f"({member})") or syntax.calls_marker(f"function f() {{ {member} }}")
            yield ("$where call", f"{MARKER}(") if is_code else (key, "")
        elif str(key).startswith("$") and key not in _JOINS:
            yield str(key), f'"{key}":{json.dumps(member)}' if isinstance(member, str) and has_marker(member) else ""
        elif isinstance(key, int) or key in _JOINS or not _is_embedded_document(member):
            yield from _operators(member)


def _is_embedded_document(value: Any) -> bool:
    """MongoDB matches one as it is, whatever keys lie deeper in it."""
    return isinstance(value, dict) and not any(name.startswith("$") for name in value)
