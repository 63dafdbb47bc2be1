"""Follows each test, and proposes its requests up to the one that came nearest to a goal."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ..core import scenario
from ..core.inputs import Slot, Value
from ..core.protocol import StepData
from ..core.scenario import ANONYMOUS, ROWS, Step
from ..services.tables.schema import is_password
from . import bindings, boundary, databases, goals, slots
from .exchange import Exchange
from .fixtures import Key, Made
from .ledger import Ledger, Proposal
from .recorder import Recorder

_MAX_REQUESTS = 10
_MAX_PROPOSAL_CHARACTERS = 400_000


class RequestRecorder(Recorder):
    def __init__(self, ledger: Ledger, report: Callable[[list[Any]], None]) -> None:
        super().__init__(ledger, report)
        self._baseline = databases.Contents()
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

    def note_baseline(self) -> None:
        """What the databases hold now is not any test's doing."""
        databases.forget()
        self._baseline = self._read()
        self._made = Made(self._baseline)

    def begin(self, test: str) -> None:
        self._made, self._sent, self._nearest = Made(self._baseline), [], {}
        databases.forget()
        super().begin(test)

    def _finish_test(self) -> int:
        boundary.forget()
        return len(self._sent)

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
                    steps = scenario.to_json(self._steps(self._test))
                    self._propose(index, Proposal(*nearness, steps, _shape(steps), len(steps)))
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


def _shape(steps: list[StepData]) -> str:
    last = steps[-1]
    names = sorted((one["slot"], one["name"]) for one in last["values"])
    earlier = {step["method"] for step in steps[:-1]} - {"GET"}
    return repr(
        (last["actor"], last["method"], re.sub(r"[\da-f-]*\d[\da-f-]*", "0", last["path"]), names, sorted(earlier))
    )


def _signs_in(step: Step) -> bool:
    has_password = any(is_password(where.name) for where in step.values)
    return has_password and bool(re.search(r"log[-_]?in|sign[-_]?in|token|auth|session", step.path))
