"""One finding's search from start to end: the checks, then the four steps."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..drivers.base import Entry
from ..errors import Blocked
from ..execution import Runner
from ..inputs import Case
from ..markers import has_word
from ..observation import Observation
from ..oracles.base import Oracle
from ..sites import Sink
from .constants import Dictionary
from .explorer import Explorer
from .mutation import Mutation
from .status import Emit, Limits, Status

Start = tuple[Entry, Case, Observation]

_SIGN_IN_STATUSES = (302, 303, 307, 401, 403)
_MOST_ENTRIES = 8
_SHARE_FOR_FIRST_RUNS = 0.5


@dataclass
class Plan:
    entries: list[Entry]
    sink: Sink
    oracle: Oracle
    dictionary: list[str]
    encodings: tuple[str, ...]
    seeds: list[str]


class Campaign:
    def __init__(self, plan: Plan, limits: Limits, emit: Emit) -> None:
        self.plan = plan
        self.entries = _concrete(plan.entries)
        self.runner = Runner(plan.sink, plan.oracle)
        self.status = Status(self.runner, limits, emit)
        self.explorer = Explorer(self.runner, self.status, Dictionary(plan.dictionary), plan.encodings)
        self.mutation: Mutation | None = None

    def explore(self) -> None:
        starts = self._best_starts(self.entries)
        self.runner.check_sites()
        reached = [seen for _, _, seen in starts if seen.reached]
        if self.plan.oracle.evidence != "observed" and any(self.plan.oracle.examine(seen, seen) for seen in reached):
            raise Blocked("harmless input fires the oracle, so it can prove nothing here; review the finding by hand")
        self.status.emit({"event": "checked", "reached": bool(reached)})
        self.entries = [entry for entry, _, _ in starts]
        for start in starts:
            self.explorer.start(*start)
            for text in self.plan.seeds:
                self.explorer.try_seed(start[0], text)
        self.explorer.place_markers()
        if not self.status.arrived_by and self.plan.oracle.evidence != "observed":
            self._try_stored_input(starts)
        self.explorer.run()

    def _best_starts(self, entries: list[Entry]) -> list[Start]:
        """The entries whose harmless input comes to the sink, signed in if need be. Failing that, the first few."""
        starts = self._first_runs(entries)
        if not any(seen.reached for _, _, seen in starts):
            stopped = [entry for entry, _, seen in starts if seen.is_near or _is_turned_away(seen)]
            starts = self._first_runs(_loaded(filter(None, (entry.with_account() for entry in stopped)))) + starts
        if len(starts) > _MOST_ENTRIES:
            starts = (
                [start for start in starts if start[2].reached]
                or [start for start in starts if start[2].is_near]
                or starts
            )
        return starts[:_MOST_ENTRIES]

    def _first_runs(self, entries: list[Entry]) -> list[Start]:
        starts: list[Start] = []
        for entry in entries:
            if not starts or self.status.share_used < _SHARE_FOR_FIRST_RUNS:
                starts.append((entry, *self.explorer.first_run(entry)))
        return starts

    def _try_stored_input(self, starts: list[Start]) -> None:
        """Input may come to the sink from storage: written by one route, and read by this one."""
        readers = [entry for entry, _, seen in starts if _may_show_stored_input(entry, seen)]
        # The reader's own way of signing in changes nothing here, so each route is read once.
        for reader in {str(reader): reader for reader in readers}.values():
            for entry, case, seen in self._first_runs(_loaded(reader.after_writes())):
                if any(has_word(record["text"]) for record in seen.records):
                    self.entries.append(entry)
                    self.explorer.start(entry, case, seen)
                    self.explorer.place_markers()

    @property
    def has_inputs(self) -> bool:
        return any(entry.slots for entry in self.entries)

    def start_mutating(self, atheris: Any, folder: str, saved: Iterable[bytes]) -> list[str]:
        self.mutation = Mutation(self.explorer, self.entries, folder)
        return self.mutation.arguments(atheris, saved)

    def test_one_input(self, data: bytes) -> None:
        if self.mutation is not None:
            self.mutation.test_one_input(data)


def _is_turned_away(seen: Observation) -> bool:
    return seen.response is not None and seen.response.code in _SIGN_IN_STATUSES


def _may_show_stored_input(entry: Entry, seen: Observation) -> bool:
    """Trying every route that writes is costly, so a page that takes input and opens no database is spared."""
    has_pooled_connections = "sqlalchemy" in sys.modules or "django.db" in sys.modules
    uses_storage = seen.opened_database or has_pooled_connections or all(map(entry.is_required, entry.slots))
    return uses_storage and seen.response is not None and seen.response.code in (200, 404)


def _concrete(entries: list[Entry]) -> list[Entry]:
    """The entries that can be entered. One that cannot does not stop the others."""
    usable, failures = [], []
    for entry in entries:
        try:
            usable += _loaded(entry.alternatives())
        except Blocked as failure:
            failures.append(failure)
    if not usable:
        raise failures[0] if failures else Blocked("there is no entry; name one with `override --entry`")
    return list({str(entry): entry for entry in usable}.values())


def _loaded(entries: Iterable[Entry]) -> list[Entry]:
    loaded = list(entries)
    for entry in loaded:
        entry.load()
    return loaded
