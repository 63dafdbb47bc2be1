"""Regular-expression blow-up, by the processor time that the real match takes on input of one size."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from typing import Any

from ..core import patterns
from ..core.errors import Withheld
from ..core.markers import MARKER, has_marker, has_word
from ..core.observation import Observation, text_of
from ..hooks import state
from ..hooks.call import Call
from .shared import forked
from .shared.base import Evidence, Oracle

_CUT_OFF_SECONDS = 0.5
_SLOW_SECONDS = 0.4
_MIN_RATIO = 20
# Enough repeats to show exponential growth.
_REPEATS = 48
# No pattern is slow on shorter text, so that is not measured.
_SHORT_INPUT = 20
_MAX_PUMPS = 8


class Regex(Oracle):
    blind_spot = "no set of probes covers every way in which a pattern can be slow"
    evidence = "measured"
    # Long enough to show cubic growth.
    max_input_length = 1500

    def intercept(self, call: Call) -> Any:
        given = [call.receiver, *call.args] if isinstance(call.receiver, re.Pattern) else list(call.args)
        position = 2 if getattr(call.callee, "__name__", "") in ("sub", "subn") else 1
        subject = text_of(call.kwargs.get("string", given[position] if position < len(given) else None))
        pattern = text_of(getattr(given[0], "pattern", given[0])) if given else None
        if subject is None or pattern is None:
            return call.proceed()
        record = call.record(subject, pattern=pattern)
        if len(subject) > _SHORT_INPUT and state.may_hold_input(subject):
            if state.mutating:
                raise Withheld
            record["seconds"] = _seconds_taken(call)
            if record["seconds"] >= _SLOW_SECONDS:
                raise Withheld
        return call.proceed()

    def control_for(self, probe: str) -> str:
        return ("z! 9" * len(probe))[: max(0, len(probe) - len(MARKER))] + MARKER

    def probes(self, harmless: Observation) -> Iterable[str]:
        used = dict.fromkeys(record["pattern"] for record in harmless.records if has_word(record["text"]))
        pumps = [pump for pattern in used for pump in patterns.pumps(pattern)][:_MAX_PUMPS]
        yield from (f"{prefix}{pump * _REPEATS}!{MARKER}" for prefix, pump in pumps)
        yield from (f"{prefix}{pump * (self.max_input_length // len(pump))}!{MARKER}" for prefix, pump in pumps)

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        usual = max((record.get("seconds", 0.0) for record in harmless.records), default=0.0)
        for record in seen.records:
            seconds, text = record.get("seconds", 0.0), record["text"]
            is_short_enough = len(seen.probe) <= 2 * self.max_input_length
            if has_marker(text) and is_short_enough and seconds >= max(_SLOW_SECONDS, _MIN_RATIO * usual):
                summary = (
                    f"matching {len(text)} characters took at least {seconds:.1f} s, "
                    f"and as many harmless ones {usual * 1000:.1f} ms"
                )
                limit = (f"the server accepts {len(text)} characters there",) if len(text) > 1000 else ()
                return Evidence("time", summary, text, harmless.records[0]["text"] if harmless.records else "", limit)
        return None


class PolynomialRegex(Regex):
    """So many patterns are quadratic on long input that it counts only where the finding says so."""

    max_input_length = 30_000


def _seconds_taken(call: Call) -> float:
    def match() -> float:
        started = time.process_time()
        result = call.proceed()
        if isinstance(result, Iterator):
            list(result)
        return time.process_time() - started

    taken = forked.in_child(match, _CUT_OFF_SECONDS, of_processor=True)
    return _CUT_OFF_SECONDS if taken == forked.CUT_OFF else float(taken or 0)
