"""Limits on a call and on a start. They count processor time, so that a busy machine changes no verdict."""

from __future__ import annotations

import contextlib
import signal
import time
from collections.abc import Iterator

from ..core.errors import TooSlow

# A first call fills caches, and compiles templates.
FIRST_CALL_FACTOR = 7
_HARMLESS_CALL_FACTOR = 20
_START_SECONDS = 300.0
_START_WAIT_SECONDS = 10.0
_TICK_SECONDS = 0.25
# A process that uses less of the processor than this is waiting.
_IDLE_SHARE = 0.02

# Every call is allowed at least this long. oraculum.toml can change it.
call_seconds = 3.0
# Spent on first calls and on signing in, which no finding's budget pays for.
warm_up_seconds = 0.0
# What requests have taken beyond the usual time. A budget pays for this only in part, or a large application would
# get too few calls to show anything.
slow_seconds = 0.0
USUAL_REQUEST_SECONDS = 0.03


class Usage:
    """Tells, from samples of a processor clock, how long a process has worked and how long it has only waited."""

    def __init__(self, processor_time: float) -> None:
        self._first = self._last = processor_time
        self.worked = self.waited = 0.0

    def sample(self, processor_time: float, interval: float) -> None:
        self.waited += interval if processor_time - self._last < _IDLE_SHARE * interval else 0.0
        self.worked, self._last = processor_time - self._first, processor_time


_usage, _allowed, _what = Usage(0.0), (0.0, 0.0), ""


def claim_alarm() -> None:
    """The alarm only lets the search go on past a slow input. The real watchdog is another process."""
    signal.signal(signal.SIGALRM, _tick)


def _tick(*_: object) -> None:
    _usage.sample(time.process_time(), _TICK_SECONDS)
    if _usage.worked > _allowed[0] or _usage.waited > _allowed[1]:
        did, seconds = ("took", _allowed[0]) if _usage.worked > _allowed[0] else ("waited", _allowed[1])
        # The target may catch it, and then gets as long again.
        begin(*_allowed, _what)
        raise TooSlow(f"{_what} {did} more than {seconds:.3g} s")


def begin(work_seconds: float, wait_seconds: float, what: str = "one call") -> None:
    global _usage, _allowed, _what
    _usage, _allowed, _what = Usage(time.process_time()), (work_seconds, wait_seconds), what
    signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)


def end() -> float:
    """Gives the processor time since `begin`."""
    signal.setitimer(signal.ITIMER_REAL, 0)
    _usage.sample(time.process_time(), 0.0)
    return _usage.worked


def for_call(harmless_seconds: float | None) -> float:
    """The processor time that a call may take, given what a harmless one took, if one has run."""
    longest = FIRST_CALL_FACTOR * call_seconds
    return min(
        longest, longest if harmless_seconds is None else max(call_seconds, _HARMLESS_CALL_FACTOR * harmless_seconds)
    )


@contextlib.contextmanager
def starting() -> Iterator[None]:
    is_outermost = signal.getitimer(signal.ITIMER_REAL)[1] == 0
    if is_outermost:
        claim_alarm()
        begin(_START_SECONDS, max(_START_WAIT_SECONDS, call_seconds), "the start")
    try:
        yield
    finally:
        if is_outermost:
            end()


@contextlib.contextmanager
def warming_up() -> Iterator[None]:
    global warm_up_seconds
    started = time.monotonic()
    try:
        yield
    finally:
        warm_up_seconds += time.monotonic() - started
