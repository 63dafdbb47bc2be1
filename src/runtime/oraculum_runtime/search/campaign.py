"""One finding's search from start to end: the checks, then the four steps."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..core import protocol
from ..core.errors import Blocked
from ..core.sites import Sink
from ..drivers.base import Entry
from ..oracles.shared.base import Oracle
from .constants import Dictionary
from .entry_selection import EntrySelection
from .execution import Runner
from .explorer import Explorer
from .mutation import Mutation
from .status import SearchLimits, Status


@dataclass
class SearchSpec:
    entries: list[Entry]
    sink: Sink
    oracle: Oracle
    dictionary: list[str]
    encodings: tuple[str, ...]
    seeds: list[str]


class Campaign:
    def __init__(self, spec: SearchSpec, limits: SearchLimits, emit: protocol.Emit) -> None:
        self.spec = spec
        self.entries, failures = _concrete(spec.entries)
        self.runner = Runner(spec.sink, spec.oracle)
        self.status = Status(self.runner, limits, emit)
        self.explorer = Explorer(self.runner, self.status, Dictionary(spec.dictionary), spec.encodings)
        self.mutation: Mutation | None = None
        for entry in self.entries:
            self.runner.gaps.expect(entry)
        for failure in failures:
            self.runner.gaps.add(f"a way in could not be entered ({failure})")

    def explore(self) -> None:
        selection, oracle = EntrySelection(self.explorer), self.spec.oracle
        baselines = selection.select(self.entries)
        self.runner.check_sites()
        reached = [seen for _, _, seen in baselines if seen.reached]
        if oracle.needs_probe and any(oracle.examine(seen, seen) for seen in reached):
            raise Blocked("harmless input fires the oracle, so it can prove nothing here; review the finding by hand")
        self.status.emit({"event": "checked", "reached": bool(reached)})
        for baseline in baselines:
            self.explorer.start(*baseline)
            for text in self.spec.seeds:
                self.explorer.try_seed(baseline[0], text)
        self.explorer.run(only_cheap=True)
        if oracle.needs_probe and not self.status.arrived_by:
            selection.try_writers(baselines if reached else [*self.explorer.at_sink[:1], *baselines])
        elif oracle.needs_victim:
            selection.try_readers(baselines)
        self.explorer.run()
        self.entries = list(dict.fromkeys(entry for entry, _ in self.explorer.cases))

    def gaps(self, ending: str) -> list[str]:
        is_exhausted = ending != "budget" or (self.mutation is not None and self.status.has_plateau)
        late = (
            []
            if is_exhausted and self.explorer.has_tried_all
            else ["time ran out, and a larger `--budget` would give more"]
        )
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


def _concrete(entries: list[Entry]) -> tuple[list[Entry], list[Blocked]]:
    """The entries that can be entered, and why the others cannot."""
    usable, failures = [], []
    for entry in entries:
        try:
            usable += _loaded(entry.alternatives())
        except Blocked as failure:
            failures.append(failure)
    if not usable:
        raise failures[0] if failures else Blocked("there is no entry; name one with `override --entry`")
    distinct: dict[str, Entry] = {}
    for entry in usable:
        distinct.setdefault(str(entry), entry)
    return list(distinct.values()), failures


def _loaded(entries: Iterable[Entry]) -> list[Entry]:
    loaded = list(entries)
    for entry in loaded:
        entry.load()
    return loaded
