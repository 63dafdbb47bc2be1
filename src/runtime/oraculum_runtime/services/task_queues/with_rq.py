"""RQ's jobs go to Redis as they always do. Its `SimpleWorker` takes them from there."""

from __future__ import annotations

import contextlib
import functools
import inspect
import time
from collections.abc import Callable
from typing import Any

from ...core.errors import TooSlow
from . import worker

_NAME = "RQ"


def patch_queue(module: Any) -> None:
    def waking(enqueue: Callable[..., Any]) -> Any:
        @functools.wraps(enqueue)
        def enqueue_and_wake(queue: Any, *args: Any, **kwargs: Any) -> Any:
            job = enqueue(queue, *args, **kwargs)
            _wake(queue)
            return job

        return enqueue_and_wake

    # Which of them a job goes through depends on the release, and on how it is queued.
    for name in ("enqueue_job", "_enqueue_job", "push_job_id"):
        if hasattr(module.Queue, name):
            setattr(module.Queue, name, waking(getattr(module.Queue, name)))
    schedule = module.Queue.schedule_job

    def schedule_job(queue: Any, job: Any, datetime: Any, *args: Any, **kwargs: Any) -> Any:
        scheduled = schedule(queue, job, datetime, *args, **kwargs)
        delay = datetime.timestamp() - time.time()
        worker.queue(_NAME, functools.partial(_release, queue, job.id, delay), delay, in_flask=_is_flasks(queue))
        return scheduled

    module.Queue.schedule_job = schedule_job


def patch_job(module: Any) -> None:
    def polling(ask: Callable[..., Any]) -> Any:
        @functools.wraps(ask)
        def poll(job: Any, *args: Any, **kwargs: Any) -> Any:
            if ask.__name__ == "latest_result" and (kwargs.get("timeout") or any(args)):
                worker.catch_up()
            elif kwargs.get("refresh", True):
                worker.poll((job.id, ask.__name__))
            return ask(job, *args, **kwargs)

        return poll

    for name in ("get_status", "refresh", "latest_result", "return_value"):
        if hasattr(module.Job, name):
            setattr(module.Job, name, polling(getattr(module.Job, name)))


def _is_flasks(queue: Any) -> bool:
    return any(kind.__module__.startswith("flask_rq") for kind in queue.job_class.__mro__)


def _wake(queue: Any) -> None:
    if queue._is_async:
        place = repr(queue.connection.connection_pool), queue.key
        worker.queue(_NAME, functools.partial(_take, queue), key=place, in_flask=_is_flasks(queue))


def _release(queue: Any, job_id: str, delay: float) -> None:
    """As the scheduler does when the job is due. One that was cancelled has left the registry."""
    registry = queue.scheduled_job_registry
    if queue.connection.zrem(registry.key, job_id) and (job := queue.fetch_job(job_id)):
        getattr(queue, "_enqueue_job", queue.enqueue_job)(job)
        _take(queue, delay)


def _call(function: Any, *args: Any, **options: Any) -> Any:
    """With those of the options that this release knows."""
    known = inspect.signature(function).parameters
    return function(*args, **{name: value for name, value in options.items() if name in known})


def _take(queue: Any, delay: float = 0.0) -> None:
    from rq import SimpleWorker

    options = {name: getattr(queue, name, None) for name in ("connection", "job_class", "serializer")}
    taken = _call(type(queue).dequeue_any, [queue], None, **options)
    if not taken:
        return
    job, errors = taken[0], []
    own = _call(SimpleWorker, [queue], queue_class=type(queue), prepare_for_work=False, **options)
    # RQ's own would take over the alarm that limits the call.
    own.death_penalty_class = lambda *_, **__: contextlib.nullcontext()
    for handler in (*_handlers(queue), lambda _job, _kind, error, _trace: errors.append(error)):
        own.push_exc_handler(handler)
    name = _name_of(job)
    with worker.running(_NAME, name, delay):
        own.execute_job(job, queue)
    for error in errors:
        if isinstance(error, TooSlow):
            raise error
        worker.note_failure(name, error)
    if queue.count:
        _wake(queue)


def _handlers(queue: Any) -> list[Any]:
    if not any(kind.__module__.startswith("django_rq") for kind in type(queue).__mro__):
        return []
    from django_rq.workers import get_exception_handlers

    return list(get_exception_handlers())


def _name_of(job: Any) -> str:
    try:
        return str(job.func_name)
    except Exception:
        # The worker meets the same error, and it is noted then.
        return str(job.description).partition("(")[0]
