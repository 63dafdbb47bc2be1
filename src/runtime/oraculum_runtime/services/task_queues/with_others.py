"""Dramatiq and Django Q. A task gets its arguments through the serialiser, and is called with no middleware or hook."""

from __future__ import annotations

import pydoc
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from . import worker


def _queue(library: str, name: str, run: Callable[[], object], delay: float = 0.0) -> None:
    def take() -> None:
        with worker.running(library, name, delay):
            run()

    worker.queue(library, take, delay)


def patch_dramatiq(actors: Any) -> None:
    def send_with_options(actor: Any, *, delay: Any = None, **options: Any) -> Any:
        message = actor.message_with_options(**options)
        received = type(message).decode(message.encode())
        seconds = delay.total_seconds() if isinstance(delay, timedelta) else (delay or 0) / 1000
        _queue("Dramatiq", actor.actor_name, lambda: actor(*received.args, **received.kwargs), seconds)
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
