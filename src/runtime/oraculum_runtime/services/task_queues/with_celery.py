"""Celery publishes as it always does, to a broker in this process. Its worker's `Request` runs each message."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any
from unittest import mock

from ...core.errors import describe
from ...hooks import state
from .. import task_results
from . import celery_results, worker

_NAME = "Celery"
_HOST = "celery@localhost"
# What an idle worker answers, if not an empty list.
_REPLIES = {"ping": {"ok": "pong"}, "stats": {"total": {}}}


class _Worker:
    """What receivers of `worker_init` ask of its sender."""

    hostname, pool_cls = _HOST, "solo"

    def __init__(self, app: Any) -> None:
        self.app = app


def patch_application(base: Any) -> None:
    get_backend = base.Celery._get_backend

    def connection(app: Any, *_: Any, **__: Any) -> Any:
        return app.amqp.Connection("localhost", transport=_transport(app))

    base.Celery._connection = connection
    base.Celery._get_backend = lambda app: celery_results.backend_for(app, get_backend)


def patch_control(control: Any) -> None:
    def broadcast(_: Any, command: str, arguments: Any = None, *__: Any, reply: bool = False, **___: Any) -> Any:
        if command == "revoke":
            ids = arguments["task_id"]
            task_results.data.update(
                {("revoked", one): True for one in (ids if isinstance(ids, (list, tuple, set)) else [ids])}
            )
        elif command == "revoke_by_stamped_headers":
            task_results.data.update({("stamp", name): value for name, value in dict(arguments["headers"]).items()})
        return [{_HOST: _REPLIES.get(command, [])}] if reply else None

    control.Control.broadcast = broadcast


def patch_results(results: Any) -> None:
    def waiting(wait: Callable[..., Any]) -> Any:
        @functools.wraps(wait)
        def wait_for_worker(*args: Any, **kwargs: Any) -> Any:
            worker.catch_up()
            return wait(*args, **kwargs)

        return wait_for_worker

    one, many, get_meta = results.AsyncResult, results.ResultSet, results.AsyncResult._get_task_meta

    def poll(result: Any) -> Any:
        worker.poll(result.id)
        return get_meta(result)

    one.get = one.wait = waiting(one.get)
    many.join, many.join_native = waiting(many.join), waiting(many.join_native)
    one._get_task_meta = poll


@functools.cache
def _transport(app: Any) -> type:
    from kombu.transport import memory
    from kombu.utils import json

    class Channel(memory.Channel):  # type: ignore[misc]
        def basic_publish(self, message: Any, exchange: str, routing_key: str, **_: Any) -> None:
            # Events, and an application's own messages, are not for a worker.
            if "correlation_id" not in message["properties"]:
                return
            self._inplace_augment_message(message, exchange, routing_key)
            received = self.Message({**message, "headers": json.loads(json.dumps(message["headers"]))}, channel=self)
            delay = _seconds_until(received.headers.get("eta"))
            worker.queue(_NAME, functools.partial(_receive, app, received, delay), delay)

    return type("Transport", (memory.Transport,), {"Channel": Channel})


def _seconds_until(moment: str | None) -> float:
    from celery.utils.time import maybe_iso8601, maybe_make_aware

    due = moment and maybe_make_aware(maybe_iso8601(moment))
    return (due - datetime.now(timezone.utc)).total_seconds() if due else 0.0


@functools.cache
def _start_worker(app: Any) -> None:
    from celery import signals
    from celery.app import trace

    try:
        # Django's checks are slow, and change nothing.
        with mock.patch.dict(os.environ, CELERY_SKIP_CHECKS="1"):
            app.loader.init_worker()
    except Exception as error:
        worker.assumptions.append(f"Celery's worker runs without some of its modules, after {describe(error)}")
    app.finalize()
    # Without it, a base class that calls `super().__call__` loses `self.request`.
    trace._install_stack_protection()
    signals.worker_init.send(sender=_Worker(app))
    signals.worker_process_init.send(sender=None)


def _application_with(name: str, sender: Any) -> Any:
    """A project may send tasks by name from one application, and define them in another."""
    from celery import _state

    others = [one for one in _state._get_active_apps() if one is not sender and one.main != "default"]
    for app in (sender, *others):
        if app.conf.broker_url == sender.conf.broker_url:
            _start_worker(app)
            if name in app.tasks:
                return app
    return None


def _receive(sender: Any, message: Any, delay: float) -> None:
    from celery.exceptions import NotRegistered
    from celery.worker.strategy import proto1_to_proto2
    from kombu.exceptions import ContentDisallowed
    from kombu.serialization import prepare_accept_content
    from kombu.utils.imports import symbol_by_name

    is_first_protocol = "task" not in message.headers
    name = message.headers.get("task", "")
    try:
        if is_first_protocol:
            message.accept = prepare_accept_content(sender.conf.accept_content)
            name = message.payload["task"]
        app = _application_with(name, sender)
        if app is None:
            sender.backend.mark_as_failure(message.properties["correlation_id"], NotRegistered(name))
            worker.note_refusal(_NAME, name, "which is not registered")
            return
        message.accept = prepare_accept_content(app.conf.accept_content)
        parts = proto1_to_proto2(message, message.payload) if is_first_protocol else ()
        task, given = app.tasks[name], dict(zip(("body", "headers", "decoded", "utc"), parts))
        request = symbol_by_name(task.Request)(message, app=app, task=task, hostname=_HOST, **given)
    except ContentDisallowed:
        worker.note_refusal(_NAME, name, f"since it does not accept {message.content_type}")
        return
    app.set_current()
    if _is_revoked(request):
        worker.note_refusal(_NAME, name, "which is revoked or has expired")
        return
    route = message.delivery_info.get("routing_key")
    if route and route not in (app.conf.task_default_queue, app.conf.task_default_routing_key):
        state.seen.assume(f"one of Celery's workers takes the tasks that are routed to `{route}`")
    _execute(request, name, delay)


def _is_revoked(request: Any) -> bool:
    from celery.worker import state as known

    stamps = getattr(known, "revoked_stamps", {})
    stamps.clear()
    stamps.update({key[1]: value for key, value in task_results.data.items() if key[0] == "stamp"})
    known.revoked.clear()
    if ("revoked", request.id) in task_results.data or (
        request.eta and request.expires and request.expires < request.eta
    ):
        known.revoked.add(request.id)
    return bool(request.revoked())


def _execute(request: Any, name: str, delay: float) -> None:
    from billiard.einfo import ExceptionInfo
    from celery import signals
    from celery.exceptions import TaskPredicate
    from celery.result import denied_join_result

    if hasattr(signals, "task_received"):
        signals.task_received.send(sender=None, request=request)
    with worker.running(_NAME, name, delay), denied_join_result():
        outcome = request.execute()
        if isinstance(outcome, ExceptionInfo):
            error = getattr(outcome.exception, "exc", None) or outcome.exception
            # A retry, or a task that replaces itself, has not failed.
            if not issubclass(outcome.type, TaskPredicate):
                worker.note_failure(name, error)
