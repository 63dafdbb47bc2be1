"""Keeps account of what the search has left untried. Without that, a sink that never fired may be said to have held."""

from __future__ import annotations

from collections.abc import Iterator

from ..core.inputs import Case, Slot
from ..core.observation import Observation
from ..drivers.base import Entry
from ..oracles.path import Path
from ..oracles.shared.base import Oracle
from .coverage import SAME_FILE

_TOO_SLOW = "TooSlow"


class Gaps:
    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle
        self._said: dict[str, None] = {}
        # Each way in, and whether it is known to end at the sink or elsewhere.
        self._ways: dict[str, bool] = {}
        # For each entry that came to the sink, the slots that were filled when it did.
        self._filled: dict[Entry, set[Slot]] = {}
        self._answered: set[str] = set()
        self._could_judge = False

    def add(self, gap: str | None) -> None:
        if gap:
            self._said[gap] = None

    def expect(self, entry: Entry) -> None:
        self._ways.setdefault(entry.way, False)

    def note_run(self, entry: Entry, case: Case, seen: Observation) -> None:
        if seen.reached:
            self._ways[entry.way] = True
            self._filled.setdefault(entry, set()).update(case.values, entry.supplied_slots())
            self._could_judge = self._could_judge or self._oracle.can_judge(seen)
        self.add(seen.unfaithful)
        self.add(seen.tasks_left)
        if seen.error and seen.error.startswith(_TOO_SLOW):
            self.add("a call ran out of time")

    def note_first_run(self, entry: Entry, seen: Observation) -> None:
        """A route that is tried on the chance, and answers without coming near, is no way in."""
        if entry.is_a_guess and not seen.is_near and seen.response and seen.response.code < 300:
            self._ways[entry.way] = True
        if seen.response and seen.response.code < 300 and seen.distance >= SAME_FILE and not seen.opened_database:
            self._answered.add(entry.way)

    @property
    def has_closed_ways(self) -> bool:
        """Whether one has neither come to the sink, nor been plainly answered without coming near."""
        return any(not is_known and way not in self._answered for way, is_known in self._ways.items())

    def listed(self, *, has_arrived: bool) -> Iterator[str]:
        yield from self._said
        if (has_arrived or (self._filled and not self._oracle.needs_probe)) and not self._could_judge:
            yield "the oracle saw nothing to judge"
        yield from [self._oracle.blind_spot] if self._oracle.blind_spot else ()
        if ways := [way for way, is_known in self._ways.items() if not is_known]:
            yield f"no input came to the sink by {_some(ways)}"
        if self._oracle.needs_probe and (slots := list(dict.fromkeys(self._untried_slots()))):
            yield f"{_some(slots)} was never tried at the sink"

    def _untried_slots(self) -> Iterator[str]:
        # A view's other methods and actors are the same way in.
        filled: dict[str, set[Slot]] = {}
        for entry, slots in self._filled.items():
            filled.setdefault(entry.way, set()).update(slots)
        for entry in self._filled:
            yield from map(str, entry.unprobed_slots())
            yield from map(str, entry.own_folders()) if not isinstance(self._oracle, Path) else ()
            yield from (
                str(one) for one in filter(entry.is_outsider_controlled, entry.slots) if one not in filled[entry.way]
            )


def _some(names: list[str]) -> str:
    return names[0] + (f" (and {len(names) - 1} more)" if names[1:] else "")
