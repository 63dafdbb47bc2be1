"""Work that a request leaves behind is finished by `settle`."""

import importlib
import sys

import pytest
from oraculum_runtime.process import patches
from oraculum_runtime.services import background

TARGET = """
import asyncio, queue, threading, time
from concurrent.futures import ThreadPoolExecutor

done, pool, items, loop = [], ThreadPoolExecutor(1), queue.Queue(), asyncio.new_event_loop()

def work(item):
    time.sleep(0.02)
    done.append(item)

def consume():
    while True:
        work(items.get())

async def work_later(item):
    await asyncio.sleep(0.02)
    done.append(item)

async def consume_later():
    while True:
        await work_later(await later_items.get())

async def start():
    global later_items, consumer
    later_items = asyncio.Queue()
    consumer = asyncio.create_task(consume_later())

threading.Thread(target=consume, daemon=True).start()
loop.run_until_complete(start())

async def view(item):
    {}
"""


@pytest.mark.parametrize(
    "statement",
    [
        "threading.Thread(target=work, args=[item]).start()",
        "pool.submit(work, item)",
        "pool.submit(lambda: items.put(item))",
        "items.put(item)",
        "asyncio.create_task(work_later(item))",
        "loop.run_in_executor(None, work, item)",
        "later_items.put_nowait(item)",
    ],
)
def test_settle_waits_for_each_requests_own_work(source, statement):
    (source / "jobs.py").write_text(TARGET.format(statement))
    sys.path.insert(0, str(source))
    patches.install(())
    # So that a busy machine changes no result.
    background._MAX_TURNS = 50_000
    target = importlib.import_module("jobs")
    background.settle()
    for count in (1, 2):
        target.loop.run_until_complete(target.view(count))
        background.settle()
        assert len(target.done) == count


def test_a_job_that_queues_itself_is_given_up(source):
    runs = []

    def job():
        runs.append(1)
        background.run_later(job)

    background.run_later(job)
    background.settle()
    count = len(runs)
    background.settle()
    assert len(runs) == count > 1
