"""huey's tasks go to its own storage. They are taken from there and executed as its consumer does."""

from __future__ import annotations

import functools
import sys
from typing import Any

from ...core.errors import describe
from . import worker

_NAME = "huey"
_REFUSALS = {"revoked": "which is revoked", "expired": "which has expired", "canceled": "which is cancelled"}


def patch(api: Any) -> None:
    enqueue, get_result = api.Huey.enqueue, api.Result.get_raw_result
    add_schedule = api.Huey.add_schedule

    def enqueue_and_wake(huey: Any, *args: Any, **kwargs: Any) -> Any:
        result = enqueue(huey, *args, **kwargs)
        if not huey.immediate:
            _wake(huey)
        return result

    def schedule(huey: Any, task: Any) -> None:
        """Nothing waits in the storage's own schedule, since each task is run before the next request."""
        if huey.immediate:
            add_schedule(huey, task)
            return
        data, delay = huey.serialize_task(task), (task.eta - huey._get_timestamp()).total_seconds() if task.eta else 0
        huey._emit("scheduled", task)
        worker.queue(_NAME, lambda: _execute(huey, huey.deserialize_task(data), delay), delay)

    def get_raw_result(result: Any, blocking: bool = False, *args: Any, **kwargs: Any) -> Any:
        if blocking:
            worker.catch_up()
        worker.poll(result.id)
        return get_result(result, blocking, *args, **kwargs)

    api.Huey.enqueue, api.Huey.add_schedule, api.Result.get_raw_result = enqueue_and_wake, schedule, get_raw_result


def _wake(huey: Any) -> None:
    worker.queue(_NAME, functools.partial(_take, huey), key=huey)


@functools.cache
def _start_consumer(huey: Any) -> None:
    huey.signal()(_hear)
    if "huey.contrib.djhuey" in sys.modules:
        from django.utils.module_loading import autodiscover_modules

        _start_with(functools.partial(autodiscover_modules, "tasks"))
    for hook in list(huey._startup.values()):
        _start_with(hook)


def _start_with(step: Any) -> None:
    try:
        step()
    except Exception as error:
        worker.assumptions.append(f"huey's consumer runs though a part of its start failed with {describe(error)}")


def _hear(signal: str, task: Any, error: BaseException | None = None, *_: Any) -> None:
    if signal == "error" and error is not None:
        worker.note_failure(task.name, error)
    elif signal in _REFUSALS:
        worker.note_refusal(_NAME, task.name, _REFUSALS[signal])


def _take(huey: Any) -> None:
    _start_consumer(huey)
    # An empty storage would keep `dequeue` waiting.
    count = huey.pending_count()
    if count > 1:
        _wake(huey)
    task = huey.dequeue() if count else None
    if task is None:
        return
    if huey.ready_to_run(task):
        _execute(huey, task)
    else:
        huey.add_schedule(task)
    if hasattr(huey, "ack"):
        huey.ack(task)


def _execute(huey: Any, task: Any, delay: float = 0.0) -> None:
    _start_consumer(huey)
    now = huey._get_timestamp()
    now = max(now, task.eta or now)
    expires = getattr(task, "expires_resolved", None)
    if huey.is_revoked(task, now, peek=True) or (expires and expires < now):
        # It only sends its signals.
        huey.execute(task, now)
        return
    with worker.running(_NAME, task.name, delay):
        huey.execute(task, now)
