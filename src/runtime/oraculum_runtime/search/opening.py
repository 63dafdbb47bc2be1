"""A way for text to reach the sink, and the three runs that would prove a flaw through it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ..core.inputs import Case, Slot, Value
from ..core.markers import HARMLESS, MARKER
from ..drivers.base import Entry
from ..oracles.base import Evidence, Unproven
from .execution import Runner

_MOST_SHRINKING_RUNS = 200
# In a suffix, it stands for the same text once more. Unicode keeps the character for private use.
AGAIN = "\ue000"


@dataclass(frozen=True)
class Opening:
    entry: Entry
    case: Case
    slot: Slot
    # What the guards on the way require around the text.
    prefix: str = ""
    suffix: str = ""
    encodings: tuple[str, ...] = ()
    # A field that must repeat this one.
    twin: Slot | None = None

    def carrying(self, text: str) -> Case:
        value = Value(self.prefix + text + self.suffix.replace(AGAIN, text), self.encodings)
        case = self.case.put(self.slot, value)
        return case.put(self.twin, value) if self.twin else case


@dataclass(frozen=True)
class Attempt:
    opening: Opening
    probe: str

    def cases(self, runner: Runner) -> dict[str, Case]:
        control = runner.oracle.defused(self.probe)
        texts = {"harmless": control.replace(MARKER, HARMLESS), "control": control, "probe": self.probe}
        return {role: self.opening.carrying(text) for role, text in texts.items()}

    def prove(self, runner: Runner) -> Evidence | None:
        runs = [runner.run(self.opening.entry, case) for case in self.cases(runner).values()]
        try:
            return runner.oracle.decide(*runs)
        except Unproven:
            return None

    def rests_on_an_option(self, runner: Runner) -> bool:
        """We choose options to come to the sink. One that only switches a defence off there is the caller's doing."""
        entry, harmless = self.opening.entry, self.cases(runner)["harmless"]
        return any(runner.run(entry, harmless.without(one)).reached for one in filter(entry.is_option, harmless.values))

    def signature(self, evidence: Evidence) -> str:
        return f"{self.opening.entry} {self.opening.slot.kind}:{self.opening.slot.name} {evidence.kind}"

    def nomination(self, runner: Runner, evidence: Evidence) -> dict[str, Any]:
        cases = {role: case.to_json() for role, case in self.cases(runner).items()}
        return {"signature": self.signature(evidence), "entry": self.opening.entry.to_json(), "inputs": cases}


def minimise(attempt: Attempt, evidence: Evidence, runner: Runner, *, shrink_probe: bool) -> Attempt:
    """Drops whatever the violation does not need. Our own probes are already small, and stay readable."""
    runs = 0

    def keep(smaller: Attempt) -> bool:
        nonlocal attempt, runs
        runs += 1
        shown = smaller.prove(runner) if runs <= _MOST_SHRINKING_RUNS else None
        if shown is not None and shown.kind == evidence.kind:
            attempt = smaller
        return attempt is smaller

    def keep_opening(**changes: Any) -> bool:
        return keep(replace(attempt, opening=replace(attempt.opening, **changes)))

    entry = attempt.opening.entry
    for other, value in list(attempt.opening.case.values.items()):
        if other in (attempt.opening.slot, attempt.opening.twin):
            continue
        is_dropped = not entry.is_required(other) and keep_opening(case=attempt.opening.case.without(other))
        if not is_dropped and value != entry.harmless(other):
            keep_opening(case=attempt.opening.case.put(other, entry.harmless(other)))
    if attempt.opening.case.plant_files:
        keep_opening(case=replace(attempt.opening.case, plant_files=False))
    for help_given in sorted(attempt.opening.case.helps):
        keep_opening(case=replace(attempt.opening.case, helps=attempt.opening.case.helps - {help_given}))
    if attempt.opening.encodings:
        keep_opening(encodings=())
    _shrink(attempt.opening.prefix, lambda text: keep_opening(prefix=text))
    _shrink(attempt.opening.suffix, lambda text: keep_opening(suffix=text))
    if shrink_probe:
        _shrink(attempt.probe, lambda text: MARKER in text and keep(replace(attempt, probe=text)))
    return attempt


def _shrink(text: str, keep: Any) -> None:
    size = len(text)
    while size:
        start = 0
        while start < len(text):
            shorter = text[:start] + text[start + size :]
            if keep(shorter):
                text = shorter
            else:
                start += size
        size //= 2
