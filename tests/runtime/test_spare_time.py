from types import SimpleNamespace

import pytest
from oraculum_runtime.core.observation import Observation
from oraculum_runtime.search import status
from oraculum_runtime.search.coverage import Trace


def searching(monkeypatch, spare_seconds):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(status, "time", SimpleNamespace(monotonic=lambda: clock.now))
    runner = SimpleNamespace(executions=0, seconds=0.0)
    return clock, status.Status(runner, status.SearchLimits(10, spare_seconds=spare_seconds), lambda event: None)


def seconds_taken(monkeypatch, spare_seconds, progress_ends):
    clock, search = searching(monkeypatch, spare_seconds)
    while not search.has_used(1):
        if clock.now < progress_ends:
            search.note_arrival(f"slot {clock.now}")
        clock.now += 0.5
    assert search.borrowed_seconds == clock.now - 10
    return clock.now


def test_a_search_borrows_only_while_it_makes_progress_and_there_is_time_to_spare(monkeypatch):
    assert seconds_taken(monkeypatch, spare_seconds=9, progress_ends=5) == 10
    assert seconds_taken(monkeypatch, spare_seconds=9, progress_ends=11) == 14
    assert seconds_taken(monkeypatch, spare_seconds=9, progress_ends=99) == 19
    assert seconds_taken(monkeypatch, spare_seconds=0, progress_ends=99) == 10


def calls_made(monkeypatch, *, reaches, new_paths):
    """Each call takes 100 ms, of which 30 are charged."""
    clock, search = searching(monkeypatch, spare_seconds=0)
    monkeypatch.setattr(status.call_limits, "slow_seconds", 0.0)
    monkeypatch.setattr(status.stops, "describe", lambda *_: None)
    with pytest.raises(status.Finished):
        while True:
            search.runner.executions += 1
            clock.now += 0.1
            status.call_limits.slow_seconds += 0.07
            seen, trace = Observation(reached=reaches), Trace()
            trace.edges = {("app.py", 0, min(search.runner.executions, new_paths))}
            search.note_trace(None, trace, seen, None)
            search.note(seen)
    return search.runner.executions


def test_slow_requests_are_excused_at_the_sink_and_before_it_only_while_they_take_new_paths(monkeypatch):
    assert calls_made(monkeypatch, reaches=True, new_paths=1) == 334
    assert calls_made(monkeypatch, reaches=False, new_paths=999) == 334
    assert calls_made(monkeypatch, reaches=False, new_paths=2) == 171
