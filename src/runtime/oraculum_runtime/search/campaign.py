"""One finding's search from start to end: the checks, then the four steps."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..drivers.base import Entry
from ..errors import Blocked
from ..execution import Runner
from ..oracles.base import Oracle
from ..sites import Sink
from .constants import Dictionary
from .explorer import Explorer
from .mutation import Mutation
from .status import Emit, Limits, Status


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
        self.entries = _loaded(plan.entries)
        self.runner = Runner(plan.sink, plan.oracle)
        self.status = Status(self.runner, limits, emit)
        self.explorer = Explorer(self.runner, self.status, Dictionary(plan.dictionary), plan.encodings)
        self.mutation: Mutation | None = None

    def explore(self) -> None:
        first_runs = [self.explorer.start(entry) for entry in self.entries]
        self.runner.check_sites()
        if any(self.plan.oracle.examine(seen, seen) for seen in first_runs if seen.reached):
            raise Blocked("harmless input fires the oracle, so it can prove nothing here; review the finding by hand")
        self.status.emit({"event": "checked", "reached": any(seen.reached for seen in first_runs)})
        for entry in self.entries:
            for text in self.plan.seeds:
                self.explorer.try_seed(entry, text)
        self.explorer.run()

    @property
    def has_inputs(self) -> bool:
        return any(entry.slots for entry in self.entries)

    def start_mutating(self, atheris: Any, folder: str, saved: Iterable[bytes]) -> list[str]:
        self.mutation = Mutation(self.explorer, self.entries, folder)
        return self.mutation.arguments(atheris, saved)

    def test_one_input(self, data: bytes) -> None:
        if self.mutation is not None:
            self.mutation.test_one_input(data)


def _loaded(entries: list[Entry]) -> list[Entry]:
    """The entries that can be entered. One that cannot does not stop the others."""
    usable, failures = [], []
    for entry in entries:
        try:
            entry.load()
            usable.append(entry)
        except Blocked as failure:
            failures.append(failure)
    if not usable:
        raise failures[0] if failures else Blocked("the harness has no entry; name one with `override --entry`")
    return usable
