"""What the search has learnt so far, reported as it changes."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from ..core import protocol, workspace
from ..core.observation import Observation
from ..hooks import limits as call_limits
from .coverage import FAR, Edge, Trace
from .execution import Runner

_REPORT_SECONDS = 0.2
# The binary allows a search this long beyond its budget.
_MAX_WARM_UP_SECONDS = 30.0


class Finished(BaseException):
    """Ends the search. The argument says why: nominated, plateau or budget."""


@dataclass
class SearchLimits:
    seconds: float = 10.0
    stop_at_plateau: bool = True
    seed: int = 0
    # Signatures of violations that have been dealt with.
    known: list[str] = field(default_factory=list)


class Status:
    def __init__(self, runner: Runner, limits: SearchLimits, emit: protocol.Emit) -> None:
        self.runner, self.limits, self.emit = runner, limits, emit
        self.started = time.monotonic()
        self._warmed_before = call_limits.warm_up_seconds
        self.step = "markers"
        self.edges: set[Edge] = set()
        self.corpus = 0
        self.reached = False
        self.captured = False
        self.arrived_by: list[str] = []
        self.probes = 0
        self._furthest = (-FAR, -1)
        self._stop: protocol.Stop | None = None
        self._next_report = 0.0
        self._last_progress = 0

    @property
    def share_used(self) -> float:
        warm_up = min(call_limits.warm_up_seconds - self._warmed_before, _MAX_WARM_UP_SECONDS)
        return (time.monotonic() - self.started - warm_up) / self.limits.seconds

    @property
    def idle_calls(self) -> int:
        """How many calls have shown nothing new."""
        return self.runner.executions - self._last_progress if self.limits.stop_at_plateau else 0

    def note_progress(self) -> None:
        self._last_progress = self.runner.executions

    def note(self, seen: Observation) -> None:
        if (seen.reached and not self.reached) or (seen.records and not self.captured):
            self.reached, self.captured = self.reached or seen.reached, bool(seen.records)
            self.report()
        now = time.monotonic()
        if now >= self._next_report:
            self.report()
        if self.share_used >= 1:
            raise Finished("budget")

    def note_arrival(self, where: str) -> None:
        if where not in self.arrived_by:
            self.arrived_by.append(where)
            self.report()

    def note_trace(self, trace: Trace, seen: Observation, distance: int, stop: tuple[str, int] | None) -> bool:
        """Says whether the run took an edge that no other had."""
        if (-distance, len(trace.edges)) > self._furthest:
            self._furthest = (-distance, len(trace.edges))
            self._stop = {
                "file": workspace.relative(stop[0]) if stop else None,
                "line": stop[1] if stop else None,
                "status": seen.response.code if seen.response else None,
                "error": seen.error and workspace.printable(seen.error),
            }
        is_new = not trace.edges <= self.edges
        self.edges |= trace.edges
        if is_new:
            self.note_progress()
        return is_new

    def report(self) -> None:
        self._next_report = time.monotonic() + _REPORT_SECONDS
        self.emit(self.progress())

    def progress(self) -> protocol.Progress:
        return protocol.Progress(
            event="progress",
            step=self.step,
            executions=self.runner.executions,
            seconds=self.runner.seconds,
            edges=len(self.edges),
            corpus=self.corpus,
            reached=self.reached,
            captured=self.captured,
            arrived_by=self.arrived_by,
            probes=self.probes,
            stop=self._stop,
        )

    def files(self) -> list[str]:
        return sorted({workspace.relative(filename) for filename, _, _ in self.edges})
