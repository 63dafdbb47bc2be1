"""LDAP injection, by the filter grammar of RFC 4515."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from ..core.markers import MARKER, is_marker
from ..core.observation import Observation, Record
from ..hooks.call import Call
from .shared.injection import Injection, Parsed

_GROUP = re.compile(r"\s*\(\s*([&|!])")
_ITEM = re.compile(r"\s*\(\s*(?P<attribute>[\w.;:-]+)\s*(?P<test>[~<>]?=)(?P<value>[^()\0]*)\)")
_CLOSE = re.compile(r"\s*\)")


class Ldap(Injection):
    language = "LDAP filter syntax"
    judges_returned_text = True

    def intercept(self, call: Call) -> Any:
        self.capture(call)
        return call.proceed()

    def probes(self, harmless: Observation) -> Iterable[str]:
        return (f"x)({MARKER}=*", f"x)({MARKER}=x", f"({MARKER}=*)", f"{MARKER}*")

    def doubt(self, seen: Observation, harmless: Observation) -> str | None:
        if seen.probe.endswith("*") and any(f"{MARKER}*" in record["text"].lower() for record in seen.records):
            return "a wildcard gets into the filter, which a search may mean to allow and a login must not"
        return super().doubt(seen, harmless)

    def parse(self, record: Record) -> Parsed | None:
        text = record["text"].strip()
        if not text.startswith("("):
            text = f"({text})"
        structure: list[str] = []
        code = []
        position = depth = 0
        while position < len(text):
            if structure and depth == 0:
                return None
            if match := _GROUP.match(text, position):
                structure.append(match[1])
                depth += 1
            elif match := _ITEM.match(text, position):
                structure.append(f"{match['test']}{'*' if '*' in match['value'] else ''}")
                if is_marker(match["attribute"]):
                    code.append(f"({MARKER}")
            elif match := _CLOSE.match(text, position):
                structure.append(")")
                depth -= 1
            else:
                return None
            position = match.end()
        return Parsed(tuple(structure), tuple(code)) if depth == 0 else None
