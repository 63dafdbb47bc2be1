"""Chooses where Celery keeps results, so that a later request finds them and a restore removes them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ...hooks import state
from .. import task_results

# Their stores are in the sandbox. So are those of backends from other packages, such as Django's.
_KEPT = ("base", "database", "filesystem")


def backend_for(app: Any, configured: Callable[[Any], Any]) -> Any:
    from celery.app import backends

    kind, url = backends.by_url(app.backend_cls or app.conf.result_backend, app.loader)
    package, _, name = kind.__module__.partition("celery.backends.")
    if package or name.partition(".")[0] in _KEPT:
        return configured(app)
    return _polling(kind)(app=app, url=url) if kind.__name__ == "RedisBackend" else _in_memory()(app=app)


@functools.cache
def _polling(kind: type) -> type:
    """A subscription would outlast the call, and bring it another call's results."""
    from celery.backends.base import SyncBackendMixin

    return type(kind.__name__, (SyncBackendMixin, kind), {"on_task_call": lambda *_: None})


@functools.cache
def _in_memory() -> Any:
    from celery.backends.base import KeyValueStoreBackend

    class InMemory(KeyValueStoreBackend):  # type: ignore[misc]
        implements_incr = True

        def get(self, key: bytes) -> Any:
            return task_results.data.get(key)

        def mget(self, keys: list[bytes]) -> list[Any]:
            return list(map(self.get, keys))

        def set(self, key: bytes, value: Any) -> None:
            state.seen.assume("memory stands in for Celery's result backend")
            task_results.data[key] = value

        def delete(self, key: bytes) -> None:
            task_results.data.pop(key, None)

        def incr(self, key: bytes) -> int:
            count = task_results.data[key] = int(task_results.data.get(key, 0)) + 1
            return count

    return InMemory
