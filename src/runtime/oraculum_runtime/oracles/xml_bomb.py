"""XML blow-up, by the memory that the real parser takes for a small document of nested entities."""

from __future__ import annotations

import contextlib
import resource
from collections.abc import Iterable
from typing import Any

from ..core.errors import Withheld
from ..core.markers import MARKER, has_marker
from ..core.observation import Observation
from ..hooks import state
from ..hooks.call import Call
from .shared import forked
from .shared.base import Evidence, Oracle, usual_text
from .shared.documents import document_of, run_to_end

# Far above the 8 MB at which expat stops an expansion, and the 10 MB of libxml2.
_MIN_MEGABYTES = 100
_MIN_RATIO = 20
_CUT_OFF_SECONDS = 2.0
# The probe expands to 200 MB: a leaf of 1,000 characters, 200,000 times.
_LEAF, _FAN_OUTS = 1000, (10, 10, 10, 10, 20)


class XmlBomb(Oracle):
    evidence = "measured"

    def intercept(self, call: Call) -> Any:
        record = call.record(document := document_of(call))
        if len(document) > _LEAF and state.may_hold_input(document):
            if state.mutating:
                raise Withheld
            taken = forked.in_child(lambda: _megabytes_taken(call), _CUT_OFF_SECONDS, of_processor=True)
            record["megabytes"] = taken if isinstance(taken, int) else 0
            if "<!ENTITY" in document:
                raise Withheld
        return run_to_end(call)

    def benign_input(self, word: str) -> str:
        return f"<r>{word}</r>"

    def control_for(self, probe: str) -> str:
        return self.benign_input(MARKER.rjust(len(probe) - len(self.benign_input("")), "z"))

    def probes(self, harmless: Observation) -> Iterable[str]:
        for quote in "\"'":
            texts = ["z" * _LEAF, *(f"&e{level};" * times for level, times in enumerate(_FAN_OUTS))]
            entities = "".join(f"<!ENTITY e{level} {quote}{text}{quote}>" for level, text in enumerate(texts))
            yield f"<!DOCTYPE r [{entities}]><r>{MARKER}&e{len(_FAN_OUTS)};</r>"

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        usual = max((record.get("megabytes", 0) for record in harmless.records), default=0)
        for record in seen.records:
            taken, text = record.get("megabytes", 0), record["text"]
            if has_marker(text) and taken >= max(_MIN_MEGABYTES, _MIN_RATIO * usual):
                summary = f"parsing {len(text)} characters took {taken} MB, and as many harmless ones {usual} MB"
                return Evidence("memory", summary, text, usual_text(harmless))
        return None


def _megabytes_taken(call: Call) -> int:
    # A fork's peak starts at its parent's size.
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with contextlib.suppress(Exception):
        run_to_end(call)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024
