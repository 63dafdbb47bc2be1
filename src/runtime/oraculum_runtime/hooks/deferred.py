"""Follows a call whose work starts only when its result is awaited or entered."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Generator, Iterator
from contextvars import ContextVar
from typing import Any


@contextlib.contextmanager
def flag_set(flag: ContextVar[bool]) -> Iterator[None]:
    token = flag.set(True)
    try:
        yield
    finally:
        flag.reset(token)


def is_deferred(result: Any) -> bool:
    """Whether the work starts only when the result is awaited or entered. Until then the sink is not reached."""
    kind: Any = type(result)
    return _defers(kind)


@functools.lru_cache(maxsize=256)
def _defers(kind: type) -> bool:
    if issubclass(kind, (contextlib._GeneratorContextManager, contextlib._AsyncGeneratorContextManager)):
        return True
    return hasattr(kind, "__await__") and hasattr(kind, "send")


def defer(result: Any, flag: ContextVar[bool], on_start: Callable[[], None]) -> Any:
    deferred = _Deferred(result, flag, on_start)
    return deferred.run(lambda: result) if inspect.iscoroutine(result) else deferred


class _Deferred:
    """Sets the flag again when the result is awaited or entered."""

    def __init__(self, result: Any, flag: ContextVar[bool], on_start: Callable[[], None]) -> None:
        self._result, self._flag, self._on_start = result, flag, on_start

    async def run(self, start: Callable[[], Any]) -> Any:
        self._on_start()
        with flag_set(self._flag):
            return await start()

    def __await__(self) -> Generator[Any, None, Any]:
        return self.run(lambda: self._result).__await__()

    def __aenter__(self) -> Any:
        return self.run(self._result.__aenter__)

    def __aexit__(self, *details: Any) -> Any:
        return self._result.__aexit__(*details)

    def __enter__(self) -> Any:
        self._on_start()
        with flag_set(self._flag):
            return self._result.__enter__()

    def __exit__(self, *details: Any) -> Any:
        return self._result.__exit__(*details)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._result, name)
