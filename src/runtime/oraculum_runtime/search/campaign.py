"""One finding's search from start to end: the checks, then the four steps."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..core import protocol
from ..core.errors import Blocked
from ..core.sites import Sink
from ..drivers.applications import load_application
from ..drivers.base import Entry
from ..drivers.request_text import Sent
from ..drivers.route_table import start
from ..drivers.web import WebEntry
from ..oracles.shared.base import Oracle
from . import as_sent
from .constants import Dictionary
from .coverage import lines_by_file
from .entry_selection import EntrySelection
from .execution import Runner
from .explorer import Explorer
from .mapping.given import GivenEntry, Resolver
from .mutation import Mutation
from .status import Finished, SearchLimits, Status


@dataclass
class SearchSpec:
    entries: list[Entry]
    sink: Sink
    oracle: Oracle
    dictionary: list[str]
    encodings: tuple[str, ...]
    seeds: list[str]
    may_ask_for_map: bool = False
    may_be_stored: bool = False
    is_library: bool = False
    # The routes that never answered the crawl, if there was one.
    unanswered: list[str] | None = None
    # The analyst's own way in.
    requests: list[Sent] = field(default_factory=list)
    dead_ends: list[protocol.DeadEnd] = field(default_factory=list)


class Campaign:
    def __init__(self, spec: SearchSpec, limits: SearchLimits, emit: protocol.Emit) -> None:
        self.spec = spec
        self.entries, failures = _concrete(spec.entries)
        application = _application_of(spec) if spec.requests else None
        if not self.entries and not application:
            raise failures[0] if failures else Blocked("there is no entry; name one with `override --entry`")
        self.runner = Runner(spec.sink, spec.oracle)
        self.notes: list[str] = []
        if application:
            given = Resolver(application, emit).resolve(spec.requests)
            self.entries[:0], self.notes = _loaded(given.entries()), given.notes
            for gap in given.gaps:
                self.runner.gaps.add(gap)
        self._may_ask_for_map = spec.may_ask_for_map and (spec.is_library or any(one.is_web for one in self.entries))
        self.status = Status(self.runner, limits, emit)
        self.explorer = Explorer(self.runner, self.status, Dictionary(spec.dictionary), spec.encodings)
        self.mutation: Mutation | None = None
        self.dead_end: int | None = None
        for entry in self.entries:
            # The crawl has asked the other routes, and has offered a scenario for each that came near.
            if not entry.is_a_guess or spec.unanswered is None or str(entry) in spec.unanswered:
                self.runner.gaps.expect(entry)
        for failure in failures:
            self.runner.gaps.add(f"a way in could not be entered ({failure})")

    def explore(self) -> None:
        try:
            self._explore()
        except Finished as finished:
            is_cut_short = finished.args[0] == "budget" and self._may_ask_for_map and self._needs_map()
            raise Finished("needs_map") if is_cut_short else finished from None

    def _explore(self) -> None:
        selection, oracle = EntrySelection(self.explorer), self.spec.oracle
        if self._may_ask_for_map and all(entry.is_a_guess for entry in self.entries):
            raise Finished("needs_map")
        baselines = selection.select(self.entries, tries_guesses=not self._may_ask_for_map)
        self.runner.check_sites()
        reached = [(entry, seen) for entry, _, seen in baselines if seen.reached]
        # What the analyst sends may be a probe already.
        harmless = [seen for entry, seen in reached if not entry.is_given]
        if oracle.needs_probe and any(oracle.examine(seen, seen) for seen in harmless):
            raise Blocked("harmless input fires the oracle, so it can prove nothing here; review the finding by hand")
        self.status.emit({"event": "checked", "reached": bool(reached)})
        for entry, _, seen in baselines:
            for shown in as_sent.trials(self.runner, entry, seen) if isinstance(entry, GivenEntry) else ():
                if shown:
                    self.explorer.nominate(shown[0], is_mutated=False)
                self.status.note(seen)
        is_answered = any(
            seen.reached or (seen.is_near and seen.response and seen.response.code < 300) for _, _, seen in baselines
        )
        if self._may_ask_for_map and not (is_answered or self.spec.is_library):
            raise Finished("needs_map")
        for baseline in baselines:
            self.explorer.start(*baseline)
            for text in self.spec.seeds:
                self.explorer.try_seed(baseline[0], text)
        selection.try_earlier_steps(baselines, only_shown=True)
        self.explorer.run(only_cheap=True)
        if self._may_ask_for_map and self._needs_map():
            raise Finished("needs_map")
        self._end_at_dead_end()
        if oracle.needs_probe and not self.status.arrived_by:
            selection.try_earlier_steps([*self.explorer.at_sink[:1], *baselines], only_shown=False)
        self.explorer.run()
        self.entries = list(dict.fromkeys(entry for entry, _ in self.explorer.cases))

    def varied_entries(self) -> list[str]:
        return sorted({str(entry) for entry, _ in self.explorer.cases})

    def _end_at_dead_end(self) -> None:
        """Another search has tried these entries, stopped where this one has, and run no more of the sink's files."""
        stop, own = self.status.stop, lines_by_file(self.status.edges)
        if self.status.reached or stop is None:
            return
        for index, other in enumerate(self.spec.dead_ends):
            if (
                all(other["stop"].get(part) == stop.get(part) for part in ("file", "line", "status", "error"))
                and set(self.varied_entries()) <= set(other["entries"])
                and all(set(lines) <= set(own.get(file, ())) for file, lines in other["lines"].items())
            ):
                self.dead_end = index
                raise Finished("dead_end")

    def _needs_map(self) -> bool:
        """Whether an account, or an earlier request, might show what plain requests have not.

        A library's tests always might, since they pass objects and documents that no guess would.
        """
        runs = [seen for _, _, seen in self.explorer.at_sink]
        if not runs or self.spec.is_library or self.runner.gaps.has_closed_ways:
            return True
        is_shown_elsewhere = self.spec.oracle.needs_victim and any(seen.changed_storage for seen in runs)
        return self.spec.oracle.needs_probe and (
            is_shown_elsewhere or (self.spec.may_be_stored and not self.status.arrived_by)
        )

    def gaps(self, ending: str) -> list[str]:
        is_exhausted = ending != "budget" or (self.mutation is not None and self.status.has_plateau)
        late = [] if is_exhausted and self.explorer.has_tried_all else ["time ran out, and `--budget` can give more"]
        return [*late, *self.runner.gaps.listed(has_arrived=bool(self.status.arrived_by))]

    @property
    def has_inputs(self) -> bool:
        return any(entry.slots for entry in self.entries)

    def start_mutating(self, atheris: Any, folder: str, saved: Iterable[bytes]) -> list[str]:
        self.mutation = Mutation(self.explorer, self.entries, folder)
        return self.mutation.arguments(atheris, saved)

    def test_one_input(self, data: bytes) -> None:
        if self.mutation is not None:
            self.mutation.test_one_input(data)


def _application_of(spec: SearchSpec) -> str:
    """Starts it, since the runner's first snapshot must hold what its start leaves."""
    application = next((entry.app for entry in spec.entries if isinstance(entry, WebEntry)), None)
    if application is None:
        raise Blocked("`requests` need an entry that names their application, such as `mapped(app=...)`")
    start(load_application(application))
    return application


def _concrete(entries: list[Entry]) -> tuple[list[Entry], list[Blocked]]:
    """The entries that can be entered, and why the others cannot."""
    usable, failures = [], []
    for entry in entries:
        try:
            usable += _loaded(entry.alternatives())
        except Blocked as failure:
            failures.append(failure)
    distinct: dict[str, Entry] = {}
    for entry in usable:
        distinct.setdefault(str(entry.to_json() if entry.is_scenario else entry), entry)
    return list(distinct.values()), failures


def _loaded(entries: Iterable[Entry]) -> list[Entry]:
    loaded = list(entries)
    for entry in loaded:
        entry.load()
    return loaded
