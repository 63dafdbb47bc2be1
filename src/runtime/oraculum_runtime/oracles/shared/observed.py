"""The base of oracles for flaws that need no probe: the flagged line ran, and the weak value was seen there."""

from __future__ import annotations

from collections.abc import Iterable

from ...core.observation import Observation
from .base import RECORDED_CALL, RETURN_VALUE, Evidence, Oracle, Unproven


class Observed(Oracle):
    evidence = "observed"
    needs_probe = False
    plateau_calls = 60
    strategies = (RECORDED_CALL, RETURN_VALUE)

    def probes(self, harmless: Observation) -> Iterable[str]:
        return ()

    def arrived(self, seen: Observation) -> bool:
        return False

    def decide(self, harmless: Observation, control: Observation, probe: Observation) -> Evidence:
        evidence = self.examine(probe, harmless) if probe.reached else None
        if evidence is None:
            raise Unproven("the weak value was not seen" if probe.reached else "the flagged line did not run")
        return evidence


def first_weak(seen: Observation, assumption: str) -> Evidence | None:
    """For oracles that mark a record as `weak`, with what they saw."""
    record = next((record for record in seen.records if record.get("weak")), None)
    return None if record is None else Evidence("observed", record["weak"], record["text"], "", (assumption,))
