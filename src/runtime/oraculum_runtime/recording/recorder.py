"""Follows each test, and proposes its requests up to the one that came nearest to a goal."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ..core import scenario, workspace
from ..core.errors import describe
from ..core.inputs import Slot, Value
from ..core.scenario import ANONYMOUS, ROWS, Step
from ..hooks import limits
from ..services.fixture_tables import is_password
from . import bindings, boundary, databases, goals, slots
from .exchange import Exchange
from .fixtures import Key, Made
from .ledger import Ledger, Proposal
from .ranking import Candidate

_MAX_REQUESTS = 10
_MAX_PROPOSAL_CHARACTERS = 400_000
# A test's first request fills caches, and its set-up may migrate a database.
_TEST_SECONDS, _TEST_WAIT_SECONDS = 30.0, 5.0
_MISSING = re.compile(r"No module named '([\w.]+)'")

Test = TypeVar("Test")


class Recorder:
    def __init__(self, ledger: Ledger, report: Callable[[list[Any]], None]) -> None:
        self.ledger, self._report = ledger, report
        self._baseline = databases.Contents()
        self._test: str | None = None
        self._made = Made(self._baseline)
        self._sent: list[tuple[Exchange, tuple[str, Key | None]]] = []
        # For each goal, the least distance in this test.
        self._nearest: dict[int, tuple[int, bool]] = {}

    def install(self) -> None:
        goals.watch(self.ledger.goals)
        databases.install()
        boundary.install()
        boundary.before.append(self._before_request)
        boundary.after.append(self._after_request)

    def enter(self, *entry: Any) -> None:
        self.ledger.enter(*entry)
        self._report(list(entry))

    def note_baseline(self) -> None:
        """What the databases hold now is not any test's doing."""
        databases.forget()
        self._baseline = self._read()
        self._made = Made(self._baseline)

    def note_failure(self, kind: str, name: str, error: BaseException) -> None:
        self.enter(kind, name, workspace.printable(describe(error)))
        self.note_missing(error)

    def note_missing(self, error: BaseException) -> None:
        causes = (one for one in (error, error.__cause__ or error.__context__) if one)
        for module in _MISSING.findall(" ".join(map(describe, causes))):
            self.enter("missing", module)

    def batches(self, collect: Callable[[str], list[tuple[str, str, Test]]]) -> Iterator[list[Test]]:
        """The tests to run next. `collect` gives those of a file, each after its function's name and its id."""
        collected = functools.cache(collect)
        for batch in self.ledger.batches():
            file, names = batch[0].file, [one.name for one in batch]
            self.enter("collecting", file)
            known = self.ledger.names_in(file)
            tests = [(name if name in known else "", key, test) for name, key, test in collected(file)]
            tests = [one for one in tests if one[0] in names and one[1] not in self.ledger.spent]
            yield [test for _, _, test in sorted(tests, key=lambda one: names.index(one[0]))]
            self.enter("finished", *(Candidate(file, name) for name in names))

    def begin(self, test: str) -> None:
        self._test, self._made, self._sent, self._nearest = test, Made(self._baseline), [], {}
        databases.forget()
        self.enter("began", test)
        limits.claim_alarm()
        limits.begin(_TEST_SECONDS, _TEST_WAIT_SECONDS, "the test")

    def end(self) -> None:
        limits.end()
        boundary.forget()
        self._test = None
        self.enter("ended", len(self._sent))

    def _read(self) -> databases.Contents:
        problems: list[str] = []
        contents = databases.read(problems)
        for problem in problems:
            self.enter("problem", problem)
        return contents

    def _before_request(self) -> None:
        if self._test:
            self._made.before_request(self._read())

    def _after_request(self, exchange: Exchange) -> None:
        if not self._test:
            return
        self._sent.append((exchange, self._made.sender(exchange, [earlier for earlier, _ in self._sent])))
        for index, goal in enumerate(self.ledger.goals):
            distance = goal.distance(exchange.lines, exchange.path)
            nearness = None if distance is None else (distance, exchange.status >= 400)
            # A later request that runs the line may show what an earlier one stored.
            if nearness and (nearness < self._nearest.get(index, (goals.SAME_ROUTE + 1,)) or nearness == (0, False)):
                self._nearest[index] = nearness
                if self.ledger.has_room(index, nearness):
                    self._propose(index, Proposal(*nearness, scenario.to_json(self._steps(self._test))))
        self._made.after_request(self._read())

    def _propose(self, goal: int, proposal: Proposal) -> None:
        if sum(len(one["text"]) for step in proposal.steps for one in step["values"]) > _MAX_PROPOSAL_CHARACTERS:
            self.enter("problem", f"what {self._test} sends and stores is too large to replay")
        else:
            self.enter("proposed", goal, proposal)

    def _steps(self, test: str) -> list[Step]:
        steps = [Step(actor, one.method, one.path, slots.values_of(one)) for one, (actor, _) in self._sent]
        # Our actors sign in by themselves.
        kept = [at for at, step in enumerate(steps[:-1]) if not _signs_in(step)]
        # Of too many, those that only read go first.
        kept = sorted(sorted(kept, key=lambda at: (steps[at].method != "GET", at))[1 - _MAX_REQUESTS :])
        if _signs_in(steps[-1]):
            steps[-1] = Step(ANONYMOUS, steps[-1].method, steps[-1].path, steps[-1].values)
        steps = bindings.bound([steps[at] for at in (*kept, -1)], [self._sent[at][0] for at in kept])
        if found := self._made.fixtures(test, [one for one, _ in self._sent], [sender for _, sender in self._sent]):
            fixtures, actor = found
            steps.insert(0, Step(actor, ROWS, test, {Slot("body", ""): Value(fixtures.to_text())}))
        return steps


def _signs_in(step: Step) -> bool:
    has_password = any(is_password(where.name) for where in step.values)
    return has_password and bool(re.search(r"log[-_]?in|sign[-_]?in|token|auth|session", step.path))
