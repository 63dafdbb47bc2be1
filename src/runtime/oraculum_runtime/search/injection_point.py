"""An injection point, where text can reach the sink, and the three runs that would prove a flaw through it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..core import protocol
from ..core.inputs import Case, Slot, Value
from ..core.markers import HARMLESS, MARKER
from ..drivers.base import Entry
from ..oracles.shared.base import Evidence, Unproven
from .execution import Runner

_MAX_SHRINKING_RUNS = 200
# In a suffix, it stands for a repeat of the injected text. Unicode keeps the character for private use.
REPEAT = "\ue000"


@dataclass(frozen=True)
class InjectionPoint:
    entry: Entry
    case: Case
    slot: Slot
    # What the guards on the way require around the text.
    prefix: str = ""
    suffix: str = ""
    encodings: tuple[str, ...] = ()
    # A field that must repeat this one.
    confirmation: Slot | None = None

    def with_text(self, text: str) -> Case:
        value = Value(self.prefix + text + self.suffix.replace(REPEAT, text), self.encodings)
        case = self.case.put(self.slot, value)
        return case.put(self.confirmation, value) if self.confirmation else case


@dataclass(frozen=True)
class Attempt:
    point: InjectionPoint
    probe: str
    # Whether the probe is one of the oracle's own.
    is_stock: bool = False

    def cases(self, runner: Runner) -> dict[protocol.Role, Case]:
        control = runner.oracle.control_for(self.probe)
        texts = (control.replace(MARKER, HARMLESS), control, self.probe)
        return {role: self.point.with_text(text) for role, text in zip(protocol.ROLES, texts)}

    def prove(self, runner: Runner) -> Evidence | None:
        runs = [runner.run(self.point.entry, case) for case in self.cases(runner).values()]
        try:
            return runner.oracle.decide(*runs)
        except Unproven:
            return None

    def doubt(self, evidence: Evidence, runner: Runner) -> str | None:
        """Why it may have stayed within what the code means to allow."""
        point, oracle = self.point, runner.oracle
        is_ours = not (point.entry.is_given and (point.prefix or point.suffix or not self.is_stock))
        bolder = oracle.bolder_probes(self.probe) if is_ours else oracle.bolder_than_given(self.probe)
        if bolder and not any(self._goes_as_far_with(probe, evidence, runner) for probe in bolder):
            return f"`{self.probe}` fired and `{bolder[0]}` did not, so the code may mean to allow the first"
        return None

    def _goes_as_far_with(self, probe: str, evidence: Evidence, runner: Runner) -> bool:
        """Whether that probe fires too, and comes through whole if this one did."""
        shown = replace(self, probe=probe).prove(runner)
        return shown is not None and (probe in shown.value or self.probe not in evidence.value)

    def depends_on_an_option(self, runner: Runner) -> bool:
        """Whether the flaw needs an option that reaching the sink does not. That risk is the caller's own choice."""
        entry, harmless = self.point.entry, self.cases(runner)["harmless"]
        options = (one for one in harmless.values if entry.is_option(one) and one != self.point.slot)
        return any(runner.run(entry, harmless.without(one)).reached for one in options)

    def signature(self, evidence: Evidence) -> str:
        entry = self.point.entry
        # Calls that pass through a function show the same violation as a direct call of it.
        way = entry.way if entry.is_scenario and not entry.is_web else entry
        return f"{way} {self.point.slot.kind}:{self.point.slot.name} {evidence.kind}"


def minimise(attempt: Attempt, evidence: Evidence, runner: Runner, *, shrink_probe: bool) -> Attempt:
    """Drops whatever the violation does not need. Our own probes are already small, and stay readable."""
    runs = 0

    def keep(smaller: Attempt) -> bool:
        nonlocal attempt, runs
        runs += 1
        shown = smaller.prove(runner) if runs <= _MAX_SHRINKING_RUNS else None
        if shown is not None and shown.kind == evidence.kind:
            attempt = smaller
        return attempt is smaller

    def keep_point(**changes: Any) -> bool:
        return keep(replace(attempt, point=replace(attempt.point, **changes)))

    entry = attempt.point.entry
    # A field may only be named like a confirmation.
    if attempt.point.confirmation:
        keep_point(confirmation=None)
    for other, value in list(attempt.point.case.values.items()):
        if other in (attempt.point.slot, attempt.point.confirmation):
            continue
        is_dropped = not entry.is_required(other) and keep_point(case=attempt.point.case.without(other))
        if not is_dropped and value != entry.harmless(other):
            keep_point(case=attempt.point.case.put(other, entry.harmless(other)))
    if attempt.point.case.plant_files:
        keep_point(case=replace(attempt.point.case, plant_files=False))
    if attempt.point.encodings:
        keep_point(encodings=())
    _shrink(attempt.point.prefix, lambda text: keep_point(prefix=text))
    _shrink(attempt.point.suffix, lambda text: keep_point(suffix=text))
    if shrink_probe:
        _shrink(attempt.probe, lambda text: MARKER in text and keep(replace(attempt, probe=text)))
    return attempt


def simplified(case: Case, holds: Callable[[Case], bool]) -> Case:
    """With each text as short, and as plain, as it can be."""
    runs = 0

    def keep(where: Slot, text: str) -> bool:
        nonlocal case, runs
        runs += 1
        plainer = case.put(where, Value(text, case.values[where].encodings))
        case = plainer if runs <= _MAX_SHRINKING_RUNS and holds(plainer) else case
        return case is plainer

    for where in list(case.values):
        _shrink(case.values[where].text, functools.partial(keep, where))
        for index, character in enumerate(case.values[where].text):
            text = case.values[where].text
            if not (character.isascii() and character.isalnum()):
                keep(where, f"{text[:index]}z{text[index + 1 :]}")
    return case


def _shrink(text: str, keep: Callable[[str], bool]) -> None:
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
