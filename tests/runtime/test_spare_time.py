from types import SimpleNamespace

from oraculum_runtime.search import status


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
