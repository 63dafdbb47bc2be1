"""Stands in for the brokers and workers of task queues. A task runs in this process, once its request is answered.

Its arguments go through the queue's own serialiser, so it gets what a worker would.
"""

from __future__ import annotations

import copy
import functools
import pydoc
import uuid
from collections.abc import Callable
from typing import Any

from ..core.errors import describe
from ..hooks import state
from . import background


def _queue(library: str, name: str, run: Callable[[], object]) -> None:
    def job() -> None:
        state.seen.assume(f"one of {library}'s workers runs the queued task `{name}`")
        try:
            run()
        except Exception as error:
            # The request has had its answer, so this is not its error.
            state.seen.assume(f"the queued task `{name}` failed with {describe(error)}")

    background.run_later(job)


def patch_celery(base: Any) -> None:
    """`delay`, `apply_async` and signatures all end in `send_task`."""

    def send_task(app: Any, name: str, args: Any = None, kwargs: Any = None, *_: Any, **options: Any) -> Any:
        from celery.result import EagerResult
        from kombu import serialization

        serializer = options.get("serializer") or app.conf.task_serializer
        kind, encoding, data = serialization.dumps((args or (), kwargs or {}), serializer)
        task_id = options.get("task_id") or str(uuid.uuid4())

        @functools.cache
        def run() -> Any:
            if name not in app.tasks:
                app.loader.import_default_modules()
            accepted = serialization.prepare_accept_content(app.conf.accept_content)
            given = serialization.loads(data, kind, encoding, accept=accepted)
            value = app.tasks[name].apply(*given, task_id=task_id, link=options.get("link"), throw=True).result
            if chain := list(options.get("chain") or ()):
                app.signature(chain.pop()).apply_async((value,), chain=chain)
            return value

        _queue("Celery", name, run)
        result = EagerResult(task_id, None, "PENDING")
        result.get = result.wait = lambda *_, **__: run()
        return result

    base.Celery.send_task = send_task


def patch_rq(queue: Any) -> None:
    def enqueue_job(own: Any, job: Any, *_: Any, **__: Any) -> Any:
        job.origin, received = own.name, copy.copy(job)
        # Setting it makes the job read its function and arguments from it again.
        received.data = job.data
        _queue("RQ", job.func_name, received.perform)
        return job

    queue.Queue.enqueue_job = queue.Queue.schedule_job = enqueue_job


def patch_huey(api: Any) -> None:
    enqueue = api.Huey.enqueue

    def enqueue_here(huey: Any, task: Any) -> Any:
        # A group comes back here with each of its tasks.
        if huey.immediate or not isinstance(task, api.Task):
            return enqueue(huey, task)
        data = huey.serialize_task(task)
        _queue("huey", task.name, lambda: huey.deserialize_task(data).execute())
        return api.Result(huey, task) if huey.results else None

    api.Huey.enqueue = enqueue_here


def patch_dramatiq(actors: Any) -> None:
    def send_with_options(actor: Any, *, delay: Any = None, **options: Any) -> Any:
        message = actor.message_with_options(**options)
        received = type(message).decode(message.encode())
        _queue("Dramatiq", actor.actor_name, lambda: actor(*received.args, **received.kwargs))
        return message

    actors.Actor.send_with_options = send_with_options


def patch_django_q(tasks: Any) -> None:
    get_broker = tasks.get_broker

    def enqueue(package: Any) -> None:
        task = tasks.SignedPackage.loads(package)
        given = task["func"]

        def run() -> None:
            function: Any = given if callable(given) else pydoc.locate(given)
            function(*task["args"], **task["kwargs"])

        _queue("Django Q", getattr(given, "__name__", given), run)

    def get_broker_here(*args: Any, **kwargs: Any) -> Any:
        broker = get_broker(*args, **kwargs)
        broker.enqueue = enqueue
        return broker

    tasks.get_broker = get_broker_here


# Each is applied when its module is imported.
PATCHES: tuple[tuple[str, Callable[[Any], None]], ...] = (
    ("celery.app.base", patch_celery),
    ("rq.queue", patch_rq),
    ("huey.api", patch_huey),
    ("dramatiq.actor", patch_dramatiq),
    ("django_q.tasks", patch_django_q),
)
