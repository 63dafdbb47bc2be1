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
        offered, worked = len(entry.slots) if case.values else 0, False
        for _ in range(_MAX_DISCOVERIES):
            new = [
                where for where in entry.slots[offered:] if where not in case.values and not self.breaks_requests(where)
            ]
            for where in new:
                if case.accepts(where) and entry.is_filled_at_first(where):
                    case = case.put(where, entry.harmless(where))
            offered = len(entry.slots)
            seen = self._discover(entry, case)
            if worked and seen.error:
                case, seen = self._without_breaking_slot(entry, case, new, seen.reached) or (case, seen)
            worked = seen.error is None
            if not any(map(entry.is_filled_at_first, entry.slots[offered:])):
                break
        return case, seen

    def _discover(self, entry: Entry, case: Case) -> Observation:
        with entry.discovering():
            seen, trace = self._trace(entry, case)
        entry.learn_from(trace.functions)
        return seen

    def _without_breaking_slot(
        self, entry: Entry, case: Case, new: list[Slot], must_reach: bool
    ) -> tuple[Case, Observation] | None:
        """A switch such as `debug` may break, just by being there, a request that worked without it."""
        names = list(dict.fromkeys(where.name for where in new if not entry.is_required(where)))
        for name in names[:_MAX_DISCOVERIES]:
            smaller = functools.reduce(Case.without, (where for where in new if where.name == name), case)
            seen = self._discover(entry, smaller)
            if seen.error is None and seen.reached >= must_reach:
                self.broken_entries.setdefault(name, set()).add(str(entry))
                return (smaller, seen) if len(names) > 1 else None
        return None

    def breaks_requests(self, where: Slot) -> bool:
        """A slot that breaks several entries is probably read by middleware, and is tried last."""
        return len(self.broken_entries.get(where.name, ())) >= _MIN_BROKEN_ENTRIES
