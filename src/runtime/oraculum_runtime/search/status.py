"""What the search has learnt so far, reported as it changes."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from ..core import protocol, workspace
from ..core.markers import has_word
from ..core.observation import Observation
from ..drivers.base import Entry
from ..hooks import limits as call_limits
from . import stops
from .coverage import FAR, Edge, Trace
from .execution import Runner

_REPORT_SECONDS = 0.2
_MAX_SINK_TEXTS = 8
_MAX_TEXT_LENGTH = 200
# The binary allows a search this long beyond its budget.
_MAX_WARM_UP_SECONDS = 30.0
# Of the budget: how recent progress must be for a search to borrow time, and how much it borrows at once.
_SHARE_BORROWED = 0.2
_MAX_SLOW_SECONDS, _MAX_SLOW_FACTOR = 30.0, 3
# Short of the sink, slow requests are charged in full once this many have taken no new path.
_IDLE_SLOW_CALLS = 100


class Finished(BaseException):
    """Ends the search. The argument says why, such as nominated, plateau or budget."""


@dataclass
class SearchLimits:
    seconds: float = 10.0
    stop_at_plateau: bool = True
    seed: int = 0
    # Signatures of violations that have been dealt with.
    known: list[str] = field(default_factory=list)
    # What other findings have left of their budgets.
    spare_seconds: float = 0.0


class Status:
    def __init__(self, runner: Runner, limits: SearchLimits, emit: protocol.Emit) -> None:
        self.runner, self.limits, self.emit = runner, limits, emit
        self.started = time.monotonic()
        self._warmed_before = call_limits.warm_up_seconds
        self.borrowed_seconds = 0.0
        self._slow_before, self._excused_seconds = 0.0, 0.0
        self._last_new_path = 0
        # The share of the budget that had been used when a call last showed something new.
        self._last_discovery = -_SHARE_BORROWED
        self.step = "markers"
        self.edges: set[Edge] = set()
        self.corpus = 0
        self.reached = False
        self.captured = False
        self.arrived_by: list[str] = []
        self.probes = 0
        self._furthest = (-FAR, False, -1)
        self.stop: protocol.Stop | None = None
        self._next_report = 0.0
        self._last_progress = 0
        self._sink_texts: dict[str, None] = {}
        # Whether a new text at the sink has held input.
        self._has_echoed = False
        # Whether each line has ever run without raising.
        self._has_passed: dict[tuple[str, int], bool] = {}

    @property
    def share_used(self) -> float:
        warm_up = min(call_limits.warm_up_seconds - self._warmed_before, _MAX_WARM_UP_SECONDS)
        slow = min(self._excused_seconds, _MAX_SLOW_SECONDS, _MAX_SLOW_FACTOR * self.limits.seconds)
        return (time.monotonic() - self.started - warm_up - slow - self.borrowed_seconds) / self.limits.seconds

    def has_used(self, share: float) -> bool:
        """A search that is still making progress first borrows spare time."""
        if (used := self.share_used) < share:
            return False
        seconds = min(_SHARE_BORROWED * self.limits.seconds, self.limits.spare_seconds - self.borrowed_seconds)
        if seconds > 0 and used - self._last_discovery < _SHARE_BORROWED:
            self.borrowed_seconds += seconds
            self._last_discovery = -_SHARE_BORROWED
        return self.share_used >= share

    @property
    def idle_calls(self) -> int:
        """How many calls have shown nothing new."""
        return self.runner.executions - self._last_progress if self.limits.stop_at_plateau else 0

    @property
    def has_plateau(self) -> bool:
        return self.runner.executions - self._last_progress >= self.runner.oracle.plateau_calls

    def sink_texts(self) -> list[str] | None:
        texts = [workspace.printable(text[:_MAX_TEXT_LENGTH]) for text in self._sink_texts]
        return texts if len(texts) <= _MAX_SINK_TEXTS and not self._has_echoed else None

    def failing_lines(self) -> list[tuple[str, int]]:
        return [(workspace.relative(file), line) for (file, line), passed in self._has_passed.items() if not passed]

    def note_progress(self) -> None:
        self._last_progress = self.runner.executions

    def note(self, seen: Observation) -> None:
        if (seen.reached and not self.reached) or (seen.records and not self.captured):
            self.reached, self.captured = self.reached or seen.reached, bool(seen.records)
            self.report()
        if len(self._sink_texts) <= _MAX_SINK_TEXTS:
            new = [record["text"] for record in seen.records if record["text"] not in self._sink_texts]
            self._has_echoed |= self.step == "atheris" and any(
                sent in text for sent in seen.sent if sent for text in new
            )
            # Our word came from a slot or from a planted row, so the text is no constant.
            self._has_echoed |= any(map(has_word, new))
            self._sink_texts.update(dict.fromkeys(record["text"] for record in seen.records))
        if self.reached or self.runner.executions - self._last_new_path < _IDLE_SLOW_CALLS:
            self._excused_seconds += call_limits.slow_seconds - self._slow_before
        self._slow_before = call_limits.slow_seconds
        now = time.monotonic()
        if now >= self._next_report:
            self.report()
        if self.has_used(1):
            raise Finished("budget")

    def note_arrival(self, where: str) -> None:
        if where not in self.arrived_by:
            self.arrived_by.append(where)
            self._last_discovery = self.share_used
            self.report()

    def note_trace(self, entry: Entry, trace: Trace, seen: Observation, stop: tuple[str, int] | None) -> bool:
        """Says whether the run took an edge that no other had."""
        nearness = -seen.distance, seen.sinks_task is not None, len(trace.edges)
        if nearness > self._furthest:
            self._furthest = nearness
            self.stop = stops.describe(trace, seen, entry, stop)
        for place in trace.raised:
            self._has_passed.setdefault(place, False)
        if seen.reached:
            self._has_passed.update(
                {(file, line): True for file, _, line in trace.edges if (file, line) not in trace.raised}
            )
        is_new = not trace.edges <= self.edges
        self.edges |= trace.edges
        if is_new:
            self._last_new_path = self.runner.executions
            self._last_discovery = self.share_used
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
            stop=self.stop,
        )
