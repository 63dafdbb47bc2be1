"""A queued task runs apart from its request. tests/projects/queues has the cases for each library."""

import importlib
import sys

import pytest
from oraculum_runtime.core.observation import Observation
from oraculum_runtime.hooks import state
from oraculum_runtime.process import patches
from oraculum_runtime.services import background, storage, task_results
from oraculum_runtime.services.task_queues import apart, worker

TARGET = """
import contextvars, threading

class Stack(threading.local):
    def __init__(self, first):
        self.items = [first]

class Holder:
    value = None

local, stack, variable = threading.local(), Stack("start"), contextvars.ContextVar("variable")
local.value = name = "start"
variable.set("start")
table, rows, holder = {"key": "start", "roles": ["visitor"]}, ["start"], Holder()
holder.value = "start"

def write(text):
    global name
    local.value = name = table["key"] = holder.value = text
    variable.set(text)
    stack.items.append(text)
    rows.append(text)

def read():
    return {local.value, stack.items[-1], variable.get(), name, table["key"], rows[-1], holder.value}
"""


def load(source):
    (source / "jobs.py").write_text(TARGET)
    sys.path.insert(0, str(source))
    patches.install(())
    target = importlib.import_module("jobs")
    apart.remember_start()
    return target


def test_a_task_and_a_request_see_nothing_of_each_other(source):
    target, seen = load(source), []
    target.write("orqword of the request")

    def task():
        seen.extend((target.read(), list(target.table["roles"])))
        target.write("orqword of the task")

    worker.queue("Library", task)
    background.settle()
    assert seen == [{"start"}, ["visitor"]]
    assert target.read() == {"orqword of the request"}


def test_a_task_has_a_new_application_context_where_one_was_pushed_at_import(source):
    flask, seen = pytest.importorskip("flask"), []
    flask.Flask("shop").app_context().push()
    load(source)
    flask.g.name = "of the request"
    worker.queue("Library", lambda: seen.append((flask.current_app.name, flask.g.get("name"))))
    background.settle()
    assert seen == [("shop", None)]


@pytest.mark.parametrize(
    ("script", "has_context"),
    [
        ("app.app_context().push()", True),
        ("with app.app_context():\n    Worker(queues).work()", True),
        ("with app.app_context():\n    return self.run(*args, **kwargs)", False),
    ],
)
def test_a_workers_own_script_can_give_it_a_context(source, script, has_context):
    flask, seen = pytest.importorskip("flask"), []
    (source / "worker.py").write_text(script)
    with flask.Flask("shop").test_request_context():
        worker.queue("Library", lambda: seen.append((flask.has_app_context(), flask.has_request_context())))
    background.settle()
    assert seen == [(has_context, False)]


def test_tasks_run_in_the_order_in_which_they_are_due(source):
    order = []

    def first():
        order.append("first")
        worker.queue("Library", lambda: order.append("after 70"), 20)

    worker.queue("Library", lambda: order.append("after 60"), 60)
    worker.queue("Library", first, 50)
    worker.queue("Library", lambda: order.append("at once"))
    background.settle()
    assert order == ["at once", "first", "after 60", "after 70"]


def test_what_is_left_undone_is_said(source):
    def again():
        worker.queue("Library", again)

    for take, said in ((again, "only the first 50"), (lambda: 1 / 0, "worker failed with ZeroDivisionError")):
        state.seen = Observation()
        worker.queue("Library", take)
        background.settle()
        assert said in state.seen.tasks_left


def test_results_are_restored(source):
    storage.snapshot()
    task_results.data["id"] = "orqword"
    assert storage.growth() == {"(tasks)": 1}
    assert storage.restore()
    assert not task_results.data
