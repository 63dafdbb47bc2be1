"""Learns an entry's slots from harmless runs, and fills them as it goes."""

from __future__ import annotations

import functools
from collections.abc import Callable

from ..core.inputs import Case, Slot
from ..core.observation import Observation
from ..drivers.base import Entry
from .coverage import Trace

_MAX_DISCOVERIES = 12
_MIN_BROKEN_ENTRIES = 3


class Discovery:
    def __init__(self, trace: Callable[[Entry, Case], tuple[Observation, Trace]]) -> None:
        self._trace = trace
        # The entries that failed when a slot of this name was filled.
        self.broken_entries: dict[str, set[str]] = {}

    def first_run(self, entry: Entry, case: Case) -> tuple[Case, Observation]:
        offered, before = len(entry.slots) if case.values else 0, None
        for _ in range(_MAX_DISCOVERIES):
            known = case
            new = [
                where for where in entry.slots[offered:] if where not in case.values and not self.breaks_requests(where)
            ]
            for where in new:
                if case.accepts(where) and entry.is_filled_at_first(where):
                    case = case.put(where, entry.harmless(where))
            offered = len(entry.slots)
            seen = self._discover(entry, case)
            if before and _is_worse(seen, before, new):
                case, seen = self._without_breaking_slot(entry, case, new, seen, before) or (case, seen)
            # A scenario's own values are known to work.
            if before and entry.is_scenario and seen.distance > before.distance:
                case, seen = self._with_harmless_additions(entry, known, new, before)
            before = seen
            if not any(map(entry.is_filled_at_first, entry.slots[offered:])):
                break
        return case, seen

    def _discover(self, entry: Entry, case: Case) -> Observation:
        with entry.discovering():
            seen, trace = self._trace(entry, case)
        entry.learn_from(trace.functions)
        seen.edges = len(trace.edges)
        return seen

    def _with_harmless_additions(
        self, entry: Entry, case: Case, new: list[Slot], best: Observation
    ) -> tuple[Case, Observation]:
        for where in [one for one in new if case.accepts(one) and entry.is_filled_at_first(one)][:_MAX_DISCOVERIES]:
            seen = self._discover(entry, more := case.put(where, entry.harmless(where)))
            if seen.distance <= best.distance:
                case, best = more, seen
        return case, best

    def _without_breaking_slot(
        self, entry: Entry, case: Case, new: list[Slot], broken: Observation, before: Observation
    ) -> tuple[Case, Observation] | None:
        """A switch such as `debug`, or a header that middleware checks, may break, a request just by being there."""
        names = list(dict.fromkeys(where.name for where in new if not entry.is_required(where)))
        for name in names[:_MAX_DISCOVERIES]:
            smaller = functools.reduce(Case.without, (where for where in new if where.name == name), case)
            seen = self._discover(entry, smaller)
            if not _is_worse(seen, before, new) and seen.reached >= broken.reached:
                self.broken_entries.setdefault(name, set()).add(str(entry))
                return (smaller, seen) if len(names) > 1 or not broken.reached else None
        return None

    def breaks_requests(self, where: Slot) -> bool:
        """A slot that breaks several entries is probably read by middleware, and is tried last."""
        return len(self.broken_entries.get(where.name, ())) >= _MIN_BROKEN_ENTRIES


def _is_worse(seen: Observation, before: Observation, new: list[Slot]) -> bool:
    now, then = (one.response.code if one.response else 0 for one in (seen, before))
    # A request that lacks a field is refused for another reason once it has it. Few need a header or a cookie.
    are_extras = all(where.kind.startswith(("header", "cookie")) for where in new)
    is_refused = (
        now >= 400 and not seen.reached and (then < 400 or seen.edges < before.edges or (are_extras and now != then))
    )
    return bool(seen.error and not before.error) or is_refused
