"""What every library's worker has in common: when it takes a task, and what is noted of the run."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any

from ...core import protocol, workspace
from ...core.errors import TooSlow, describe
from ...hooks import limits, state
from .. import background, files, storage
from . import apart

_LIBRARIES = ("celery", "rq", "huey", "dramatiq", "django_q")
# A request that asks this often about one task is waiting for it.
_POLLS_OF_A_WAIT = 5
_NAMES_WORKER = re.compile("worker|celery|huey|consumer", re.IGNORECASE)
# For good, or round a worker's loop. A task's base class has it for that task alone.
_PUSHES_CONTEXT = re.compile(r"app_context\(\)(\.push\(|:(\n.*){0,8}\.(work|worker_main|run|start)\((?!\*))")
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))

# What became of the tasks that were queued at start-up.
assumptions: list[str] = []

_is_request_waiting = False


def begin() -> None:
    """Once the application has started. What its tasks do then is part of the state that every call starts in."""
    if not any(name in sys.modules for name in _LIBRARIES):
        return
    apart.remember_start()
    with state.unrecorded():
        try:
            with limits.starting():
                background.run_jobs()
        except TooSlow as error:
            state.seen.assume(f"the queued tasks were given up, since {error}")
        background.forget()
        # The stand-ins say the rest again in each call that uses them.
        assumptions.extend(
            f"at start-up, {text}" for text in state.seen.assumptions if "task" in text or "worker" in text
        )


def queue(
    library: str, take: Callable[[], object], delay: float = 0.0, key: Hashable = None, *, in_flask: bool = False
) -> None:
    """Has `take` called as a worker. `in_flask` is for a library whose workers are started by Flask's command."""
    application = _flask_application()

    def job() -> None:
        _end_transactions()
        try:
            apart.run(functools.partial(_work, take, application, in_flask))
        except (Exception, SystemExit) as error:
            # The request has had its answer, so this is not its error.
            state.seen.tasks_left = f"{library}'s worker failed with {describe(error)}"
            _note_trouble(library, state.seen.tasks_left)
        finally:
            _end_transactions()

    background.run_later(job, max(delay, 0.0), key)


def _end_transactions() -> None:
    # What the start has left open is committed later.
    if state.is_in_call and not _is_request_waiting:
        storage.end_request()


def _work(take: Callable[[], object], application: Any, in_flask: bool) -> None:
    # A context that was pushed at import is also the requests', so a task gets a new one, with its own `g`.
    own = _flask_application()
    if own is None and application is not None:
        if in_flask:
            own = application
        elif script := _script_with_context():
            state.seen.assume(f"the worker has Flask's application context, as in {script}")
            own = application
    try:
        with own.app_context() if own is not None else contextlib.nullcontext():
            take()
    finally:
        if "django.db" in sys.modules and sys.modules["django.conf"].settings.configured:
            sys.modules["django.db"].connections.close_all()


def _flask_application() -> Any:
    flask = sys.modules.get("flask")
    return flask.current_app._get_current_object() if flask and flask.has_app_context() else None


@functools.cache
def _script_with_context() -> str | None:
    """A worker's own script, which the application does not import."""
    imported = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
    with files.unobserved():
        for path in sorted(Path(workspace.root).rglob("*.py")):
            name = workspace.relative(str(path))
            if str(path) not in imported and "test" not in name and os.path.isfile(path):
                text = path.read_text(errors="replace")
                if _PUSHES_CONTEXT.search(text) and _NAMES_WORKER.search(name + text):
                    return name
    return None


@contextlib.contextmanager
def running(library: str, name: str, delay: float = 0.0) -> Iterator[None]:
    """Notes the run as a step of its own."""
    seen = state.seen
    seen.assume(f"one of {library}'s workers runs the queued task `{name}`")
    when = ", while the request waits" if _is_request_waiting else ""
    step = protocol.TaskStep(after=1, text=f"{library}'s worker: runs `{name}`{_later(delay)}{when}")
    seen.tasks.append(step)
    before = seen.reached, len(seen.records)
    try:
        yield
    except (Exception, SystemExit) as error:
        note_failure(name, error)
    finally:
        step["text"] += " (reaches the sink)" * (before != (seen.reached, len(seen.records)))


def _later(delay: float) -> str:
    """Rounded, since the clock has moved on since the task was queued."""
    unit, size = next((one for one in _UNITS if delay >= 1.99 * one[1]), _UNITS[-1])
    count = round(delay / size)
    return f", {count} {unit if count > 1 else unit[:-1]} later" if count > 0 else ""


def note_failure(name: str, error: BaseException) -> None:
    _note_trouble(name, f"the queued task `{name}` failed with {describe(error)}")


def note_refusal(library: str, name: str, why: str) -> None:
    _note_trouble(name, f"{library}'s worker refused the queued task `{name}`, {why}")


def _note_trouble(name: str, text: str) -> None:
    state.seen.assume(text)
    state.seen.task_troubles.setdefault(name, text)


def catch_up() -> None:
    """For a request that waits for a result. Its own transaction stays open."""
    global _is_request_waiting
    if not (_is_request_waiting or apart.is_inside):
        _is_request_waiting = True
        try:
            background.run_jobs()
        finally:
            _is_request_waiting = False


def poll(task: Hashable) -> None:
    """For a request that asks how a task is doing."""
    if not apart.is_inside and background.count_question(task) >= _POLLS_OF_A_WAIT:
        catch_up()
