"""The requests that a crawl has still to try, and what it knows of those that it has tried."""

from __future__ import annotations

import collections
import functools
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...core.scenario import Step
from ...drivers.route_table import RouteTable, ends_session
from .ranking import Ranking
from .visits import Visit

# A method and a route.
Shape = tuple[str, str]

_MAX_ATTEMPTS = 4
_MAX_ATTEMPTS_AT_A_GOAL = 12
# Of links that differ only in which parameters they have.
_MAX_PER_ROUTE = 3
# For a route to a kind of thing of which none has been found.
_LACKS_ITS_THING = 10.0


@dataclass(eq=False)
class Task:
    """A request to try. A page's forms are submitted with it."""

    step: Step
    bonus: float = 0.0
    attempts: int = 0
    last: Visit | None = None
    # Whether something that it made is kept, and whether it came near a goal.
    has_made: bool = False
    is_near: bool = False
    # The tables that it and its forms have read.
    read: set[str] = field(default_factory=set)

    def may_see(self, write: Visit) -> bool:
        """Only SQL shows what a request reads."""
        is_in_tables = bool(write.written) and not any(name.startswith("(") for name in write.written)
        return bool(self.read & set(write.written)) if is_in_tables else self.is_near


class Frontier:
    def __init__(self, table: RouteTable, ranking: Ranking) -> None:
        self._table, self._ranking = table, ranking
        self._tasks: dict[object, Task] = {}
        self._variants: collections.Counter[Shape] = collections.Counter()
        self._ways: tuple[collections.deque[Task], ...] = (collections.deque(), collections.deque())
        self.pending: dict[Task, None] = {}
        # Routes, as far as their last variables, that have found nothing since something was last made.
        self._leading_nowhere: set[str] = set()
        self._only: frozenset[str] | None = None

    def keep_to(self, requests: Iterable[str]) -> None:
        """With the pages that hold their forms."""
        self._only = frozenset(request.partition(" ")[2] for request in requests)
        self._tasks = {key: task for key, task in self._tasks.items() if task.step.path in self._only}
        self.pending = dict.fromkeys(self._tasks.values())

    @property
    def tasks(self) -> list[Task]:
        return list(self._tasks.values())

    def shape_of(self, step: Step) -> Shape:
        """In an address that no listed route serves, a number is taken for a variable."""
        return step.method, step.path if self._table.route(step.method, step.path) else re.sub(r"\d+", "0", step.path)

    def _key(self, step: Step) -> tuple[Shape, frozenset[str], bool]:
        slots = (*step.values, *step.taken)
        return self.shape_of(step), frozenset(where.name for where in slots if where.kind == "query"), bool(slots)

    def has_room_for(self, step: Step) -> bool:
        shape, names, _ = key = self._key(step)
        is_crowded = bool(names) and self._variants[shape] >= _MAX_PER_ROUTE
        is_left_out = self._only is not None and step.path not in self._only
        return not (key in self._tasks or is_crowded or is_left_out or ends_session(step.path))

    def add(self, step: Step, bonus: float = 0.0) -> None:
        if self.has_room_for(step):
            shape, names, _ = key = self._key(step)
            self._variants[shape] += bool(names)
            self._tasks[key] = Task(step, bonus - self._variants[shape] * bool(names))
            self.pending[self._tasks[key]] = None
            if self._ranking.is_known_way(step):
                self._ways[step.method != "GET"].append(self._tasks[key])

    def take_best(self) -> Task:
        task = self.first_untried_way() or max(self.pending, key=self._priority)
        del self.pending[task]
        return task

    def first_untried_way(self) -> Task | None:
        """The routes that the source shows to lead to a goal come before all others, the pages before the rest."""
        for waiting in self._ways:
            while waiting and (waiting[0].attempts or waiting[0] not in self.pending):
                waiting.popleft()
        return next((waiting[0] for waiting in self._ways if waiting), None)

    def _priority(self, task: Task) -> float:
        is_stuck = not (task.step.values or task.step.taken or self._leading_nowhere.isdisjoint(_stems(task.step.path)))
        return (
            self._ranking.score(task.step, is_new=False) + task.bonus - 2 * task.attempts - _LACKS_ITS_THING * is_stuck
        )

    def note_tried(self, task: Task) -> None:
        if task.has_made:
            self._leading_nowhere.clear()
        elif task.last and task.last.code == 404:
            self._leading_nowhere.update(_stems(task.step.path)[-1:])

    def take_page_of(self, step: Step) -> Task | None:
        """The waiting task that would show the form for this request."""
        page = self._tasks.get((("GET", step.path), frozenset(), False))
        return page if page in self.pending and page is not None and self.pending.pop(page) is None else None

    def try_again(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            allowed = _MAX_ATTEMPTS_AT_A_GOAL if self._ranking.is_open_way(task.step) else _MAX_ATTEMPTS
            if task.attempts < allowed and not task.has_made:
                self.pending[task] = None

    def start_afresh(self) -> None:
        """After a change that any request may notice."""
        for task in self._tasks.values():
            task.attempts = min(task.attempts, 1)
        self._leading_nowhere.clear()
        self.try_again(self.tasks)


@functools.lru_cache(maxsize=1 << 14)
def _stems(path: str) -> list[str]:
    """The route up to each of its variables, without their names."""
    return list(itertools.accumulate(f"{part}<>" for part in re.split("<.*?>", path)[:-1]))
