"""`tests/run all` runs these on a Python that has `sys.monitoring` too."""

import sys
import threading

import pytest
from oraculum_runtime.core import workspace
from oraculum_runtime.hooks import tracing
from oraculum_runtime.search.coverage import Trace

SOURCE = """
class Response:
    status_code = 403
def words(text):
    try:
        yield from text.split()
    finally:
        text = None
def check(word):
    if word.startswith("a") and word.endswith("z") and len(word) > 2:
        raise ValueError(word)
def view(text):
    for _ in text: pass
    try:
        list(map(check, words(text)))
    except ValueError:
        return Response()
    return library(lambda: sorted(text))
"""
TEXTS = ("", "b", "a", "az", "abz")


@pytest.fixture
def view(monkeypatch):
    monkeypatch.setattr(workspace, "root", "/source")
    names = {"library": lambda callback: callback()}
    exec(compile(SOURCE, "/source/app.py", "exec"), names)
    return names["view"]


def traced(work, *arguments):
    trace = Trace()
    with trace.recording():
        work(*arguments)
    return trace


def test_each_step_through_a_condition_is_an_edge_every_time(view):
    first = [frozenset(traced(view, text).edges) for text in TEXTS]
    assert len(set(first)) == len(TEXTS)
    assert {(13, 13), (10, -1), (10, -2), (10, 11), (16, 17)} <= {edge[1:] for edge in first[4]}
    assert first == [traced(view, text).edges for text in TEXTS]


def test_errors_and_replies_have_their_lines_and_the_library_is_left_out(view):
    trace = traced(view, "abz")
    assert (trace.last_raise, trace.replies) == (("/source/app.py", 11), [(403, ("/source/app.py", 17))])
    assert {line for _, line in trace.raised} == {11, 15}
    assert traced(view, "b").files == {"/source/app.py"}


def test_a_thread_is_followed_and_nothing_is_once_the_trace_has_ended(view):
    thread = threading.Thread(target=view, args=["abz"])
    trace = traced(lambda: (thread.start(), thread.join()))
    edges = set(trace.edges)
    view("b")
    assert trace.edges == edges == traced(view, "abz").edges


def test_monitoring_is_used_where_there_is_one_and_sees_what_settrace_does(view, monkeypatch):
    with Trace().recording():
        assert (sys.gettrace() is None) == hasattr(sys, "monitoring")
    usual = [traced(view, text) for text in TEXTS]
    monkeypatch.setattr(tracing, "_claim_tool", lambda: False)
    for text, trace in zip(TEXTS, usual):
        other = traced(view, text)
        assert (trace.edges, trace.raised, trace.last_lines) == (other.edges, other.raised, other.last_lines)
