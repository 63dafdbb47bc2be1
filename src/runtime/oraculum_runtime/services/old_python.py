"""Adds names that later Pythons removed, for a project with old dependencies."""

from __future__ import annotations

import base64
import builtins
import collections
import collections.abc
import contextlib
import functools
import html
import inspect
import re
import threading
import time
import types
from collections.abc import Generator
from typing import Any

from ..hooks.imports import after_import

_ArgSpec = collections.namedtuple("_ArgSpec", "args varargs keywords defaults")


def install() -> None:
    _add_missing(
        collections,
        **{name: getattr(collections.abc, name) for name in collections.abc.__all__ if name != "ByteString"},
    )
    _add_missing(base64, decodestring=base64.decodebytes, encodestring=base64.encodebytes)
    _add_missing(inspect, getargspec=lambda function: _ArgSpec(*inspect.getfullargspec(function)[:4]))
    _add_missing(time, clock=time.process_time)
    _add_missing(re, _pattern_type=re.Pattern)
    _add_missing(threading.Thread, isAlive=threading.Thread.is_alive)
    after_import("cgi", lambda cgi: _add_missing(cgi, escape=functools.partial(html.escape, quote=False)))
    after_import("html.parser", lambda parser: _add_missing(parser.HTMLParser, unescape=staticmethod(html.unescape)))
    after_import("asyncio", _patch_asyncio)
    _fill_class_cells()


def _patch_asyncio(asyncio: Any) -> None:
    _add_missing(asyncio, coroutine=types.coroutine)
    # Before 3.8 it had no `__slots__`, so a subclass could set attributes outside its own slots.
    asyncio.Protocol = type("Protocol", (asyncio.Protocol,), {})
    for kind in (asyncio.Lock, asyncio.Condition, asyncio.Semaphore):
        _add_missing(kind, __iter__=_held, __await__=_held)
    make_lock = asyncio.Lock.__init__

    def with_waiters(lock: Any, *args: Any, **kwargs: Any) -> None:
        """Since 3.8 they are None until somebody waits, and older subclasses read them."""
        make_lock(lock, *args, **kwargs)
        lock._waiters = collections.deque()

    asyncio.Lock.__init__ = with_waiters


def _held(lock: Any) -> Generator[Any, None, contextlib.ExitStack]:
    """For `with (yield from lock)` and `with await lock`, which went in 3.9."""
    yield from lock.acquire().__await__()
    releasing = contextlib.ExitStack()
    releasing.callback(lock.release)
    return releasing


def _add_missing(owner: Any, **members: Any) -> None:
    for name, member in members.items():
        if name not in vars(owner):
            setattr(owner, name, member)


def _fill_class_cells() -> None:
    """Since 3.8 a metaclass must pass `__classcell__` on, and those written before 3.6 never heard of it."""
    build = builtins.__build_class__

    def build_class(body: Any, name: str, *bases: Any, **keywords: Any) -> Any:
        is_at_risk = "__class__" in body.__code__.co_cellvars and all(isinstance(base, type) for base in bases)
        if is_at_risk and "metaclass" not in keywords and any(type(base) is not type for base in bases):
            keywords["metaclass"] = _CellFiller()
        return build(body, name, *bases, **keywords)

    builtins.__build_class__ = build_class  # type: ignore[assignment]


class _CellFiller:
    def __prepare__(self, name: str, bases: tuple[type, ...], **keywords: Any) -> Any:
        self._metaclass, members, _ = types.prepare_class(name, bases, keywords)
        return members

    def __call__(self, name: str, bases: tuple[type, ...], members: Any, **keywords: Any) -> Any:
        cell = members["__classcell__"]
        cell.cell_contents = self._metaclass(name, bases, members, **keywords)
        return cell.cell_contents
