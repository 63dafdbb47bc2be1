"""Decides what the search tries next: cheap guesses before costly ones, on the case that came nearest the sink."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

LIKELY, MARKERS, THOROUGH = 0, 2, 4
# A case that is not the nearest waits this much longer.
_BEHIND = 3


@dataclass
class _Task:
    cost: int
    distance: int
    # Yields wherever another task may take over.
    steps: Iterator[None]


class Scheduler:
    def __init__(self) -> None:
        self._tasks: list[_Task] = []
        self.least_distance: float = float("inf")

    def add(self, cost: int, distance: int, steps: Iterator[None]) -> None:
        self._tasks.append(_Task(cost, distance, steps))
        self.least_distance = min(self.least_distance, distance)

    def _rank(self, task: _Task) -> tuple[int, int]:
        return task.cost + (_BEHIND if task.distance > self.least_distance else 0), task.distance

    def step(self, *, only_cheap: bool) -> bool:
        """False if there is nothing left to do."""
        task = min(self._tasks, key=self._rank, default=None)
        if task is None or (only_cheap and self._rank(task)[0] >= THOROUGH):
            return False
        try:
            next(task.steps)
        except StopIteration:
            self._tasks.remove(task)
        return True
