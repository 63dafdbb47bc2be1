"""Work that a request leaves behind belongs to that request: threads, futures, queued items and tasks."""

from __future__ import annotations

import bisect
import collections
import os
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Queue
from typing import Any, NamedTuple

from ..core import workspace
from ..hooks import state

# Turns are counted, not seconds, so that a busy machine gives the work longer.
_MAX_TURNS = 250
_TURN_SECONDS = 0.002
_MAX_STEPS_AT_ONCE = 20
# A job may queue itself again.
_MAX_JOBS = 50
# Their workers never end. What they are given is waited for instead.
_POOLS = ("concurrent.futures", "anyio", "multiprocessing.pool")


class _Job(NamedTuple):
    # In seconds after the request. Nothing waits for it: it only gives the order.
    due: float
    run: Callable[[], None]
    key: Hashable


# Each says whether one piece of work is done.
_unfinished: collections.deque[Callable[[], bool]] = collections.deque()
_jobs: list[_Job] = []
_now = 0.0
_questions: collections.Counter[Hashable] = collections.Counter()
_futures: list[Future[Any]] = []
_loops: weakref.WeakKeyDictionary[Any, threading.Thread] = weakref.WeakKeyDictionary()
# The threads and tasks of the target's that take items from a queue, and whether each is busy with one.
_is_busy: weakref.WeakKeyDictionary[Any, bool] = weakref.WeakKeyDictionary()
_backlogs: weakref.WeakKeyDictionary[Any, _Backlog] = weakref.WeakKeyDictionary()


def settle() -> None:
    """Waits for the work that was started since the last call, and runs the jobs that were queued."""
    try:
        _wait()
        run_jobs(_wait)
    finally:
        forget()


def run_jobs(after_each: Callable[[], None] = lambda: None) -> None:
    """In the order in which they are due."""
    global _now
    for _ in range(_MAX_JOBS):
        if not _jobs:
            return
        job = _jobs.pop(0)
        _now = job.due
        job.run()
        after_each()
    if _jobs:
        state.seen.tasks_left = f"only the first {_MAX_JOBS} of a request's queued tasks were run"
        state.seen.assume(state.seen.tasks_left)


def forget() -> None:
    """Work that goes on for ever is waited for only once."""
    global _now
    _now = 0.0
    _questions.clear()
    _unfinished.clear()
    _futures.clear()
    _jobs.clear()


def has_busy_pool() -> bool:
    return not all(future.done() for future in _futures)


def wait_for(is_done: Callable[[], bool]) -> None:
    _unfinished.append(is_done)


def run_later(job: Callable[[], None], delay: float = 0.0, key: Hashable = None) -> None:
    """Of the jobs with one key, only one waits at a time."""
    if key is None or all(one.key != key for one in _jobs):
        _jobs.insert(bisect.bisect([one.due for one in _jobs], _now + delay), _Job(_now + delay, job, key))


def count_question(subject: Hashable) -> int:
    """How often this request has now asked about it."""
    _questions[subject] += 1
    return _questions[subject]


def _wait() -> None:
    for _ in range(_MAX_TURNS):
        _turn_loops()
        for _ in range(len(_unfinished)):
            is_done = _unfinished.popleft()
            if not is_done():
                _unfinished.append(is_done)
        if not _unfinished:
            return
        time.sleep(_TURN_SECONDS)
    _unfinished.clear()


def _turn_loops() -> None:
    """A loop that ran only as long as the request did goes on with whatever needs no wait."""
    for loop, owner in list(_loops.items()):
        if owner is threading.current_thread() and not loop.is_running() and not loop.is_closed():
            for _ in range(_MAX_STEPS_AT_ONCE):
                loop.call_soon(loop.stop)
                loop.run_forever()
                if not loop._ready:
                    break


def install() -> None:
    os.register_at_fork(after_in_child=_after_fork)
    _follow_threads()
    _follow_pools()
    _follow_queues()


def _after_fork() -> None:
    forget()
    _loops.clear()


def _follow_threads() -> None:
    start = threading.Thread.start

    def start_and_note(thread: threading.Thread) -> None:
        start(thread)
        if not sys._getframe(1).f_globals.get("__name__", "").startswith(_POOLS):
            _unfinished.append(lambda: not thread.is_alive() or _is_busy.get(thread) is False)

    threading.Thread.start = start_and_note  # type: ignore[method-assign,assignment]


def _follow_pools() -> None:
    submit = ThreadPoolExecutor.submit

    def submit_and_note(pool: Any, /, *args: Any, **kwargs: Any) -> Any:
        future = submit(pool, *args, **kwargs)
        _futures.append(future)
        _unfinished.append(future.done)
        return future

    ThreadPoolExecutor.submit = submit_and_note  # type: ignore[method-assign]


class _Backlog:
    """A queue that the target's workers take from. An item is done with when its worker comes back for another."""

    def __init__(self) -> None:
        self.workers: weakref.WeakSet[Any] = weakref.WeakSet()

    @staticmethod
    def await_item(queue: Any, worker: Any) -> None:
        _backlogs.setdefault(queue, _Backlog()).workers.add(worker)
        _is_busy[worker] = False

    @staticmethod
    def is_cleared(queue: Any) -> bool:
        everyone = list(_backlogs[queue].workers) if queue in _backlogs else []
        workers = [one for one in everyone if one is not threading.current_thread() and _is_alive(one)]
        return not workers or (queue.empty() and not any(_is_busy[worker] for worker in workers))


def _is_alive(worker: Any) -> bool:
    return worker.is_alive() if isinstance(worker, threading.Thread) else not worker.done()


def _is_called_by_target() -> bool:
    """Libraries also keep connections in queues, and do not come back for more."""
    frame = sys._getframe(2)
    if frame.f_code.co_name == "get_nowait" and frame.f_back is not None:
        frame = frame.f_back
    return workspace.is_target(frame.f_code.co_filename)


def _follow_queues() -> None:
    get, put = Queue.get, Queue.put

    def get_and_note(queue: Any, *args: Any, **kwargs: Any) -> Any:
        if not _is_called_by_target():
            return get(queue, *args, **kwargs)
        if "_get" not in vars(queue):
            _note_taking(queue)
        _Backlog.await_item(queue, threading.current_thread())
        return get(queue, *args, **kwargs)

    def put_and_note(queue: Any, *args: Any, **kwargs: Any) -> None:
        put(queue, *args, **kwargs)
        if queue in _backlogs:
            _unfinished.append(lambda: _Backlog.is_cleared(queue))

    Queue.get, Queue.put = get_and_note, put_and_note  # type: ignore[method-assign,assignment]


def _note_taking(queue: Any) -> None:
    """`_get` runs under the queue's lock, so the queue is never seen empty before its worker is seen busy."""
    take = queue._get

    def take_and_note() -> Any:
        _is_busy[threading.current_thread()] = True
        return take()

    queue._get = take_and_note


def _is_targets(task: Any) -> bool:
    """A server's own tasks, such as the one for its lifespan, outlast every request."""
    codes = [frame.f_code for frame, _ in traceback.walk_stack(None)] + [getattr(task.get_coro(), "cr_code", None)]
    return any(code is not None and workspace.is_target(code.co_filename) for code in codes)


def patch_asyncio(asyncio: Any) -> None:
    create_task, get, put = asyncio.BaseEventLoop.create_task, asyncio.Queue.get, asyncio.Queue.put_nowait

    def create_and_note(loop: Any, *args: Any, **kwargs: Any) -> Any:
        task = create_task(loop, *args, **kwargs)
        _loops[loop] = threading.current_thread()
        if _is_targets(task):
            _unfinished.append(lambda: task.done() or loop.is_closed() or _is_busy.get(task) is False)
        return task

    async def get_as_worker(queue: Any) -> Any:
        _Backlog.await_item(queue, asyncio.current_task())
        item = await get(queue)
        _is_busy[asyncio.current_task()] = True
        return item

    def get_and_note(queue: Any) -> Any:
        return get_as_worker(queue) if _is_called_by_target() else get(queue)

    def put_and_note(queue: Any, item: Any) -> None:
        put(queue, item)
        if queue in _backlogs:
            _unfinished.append(lambda: _Backlog.is_cleared(queue))

    asyncio.BaseEventLoop.create_task = create_and_note
    asyncio.Queue.get, asyncio.Queue.put_nowait = get_and_note, put_and_note
