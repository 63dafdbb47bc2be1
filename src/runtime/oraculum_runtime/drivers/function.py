"""Enters by a public function or method, building its receiver and arguments from their signatures."""

from __future__ import annotations

import asyncio
import inspect
import itertools
from collections.abc import Iterable
from typing import Any

from ..errors import Blocked
from ..inputs import Case, Slot, Value
from ..markers import HARMLESS
from ..observation import Observation, text_of
from . import http, loader, wsgi
from .arguments import Argument, arguments_of
from .base import Entry

_MOST_YIELDED = 1000


def function(target: str, *, slots: Iterable[Slot] = ()) -> Entry:
    """`file.py:function` or `file.py:Class.method`. Without `slots`, they are chosen from the signature."""
    return _Function(target, slots)


class _Function(Entry):
    shapes = (("bytes",), ("list",), ("stream",), ("mapping",), ("file",))

    def __init__(self, target: str, slots: Iterable[Slot]) -> None:
        super().__init__(slots)
        self.target = target
        self.name = target.rpartition(":")[2]
        self._named = list(self.slots)
        self._callable: Any = None
        self._method: str | None = None
        self._arguments: dict[Slot, Argument] = {}
        self._outsiders: set[Slot] = set()

    def __str__(self) -> str:
        return f"{self.name}()"

    def to_json(self) -> dict[str, Any]:
        return {"kind": "function", "target": self.target, "slots": [where._asdict() for where in self._named]}

    def load(self) -> None:
        self._callable = loader.find_object(self.target)
        if not callable(self._callable):
            raise Blocked(f"{self.target} cannot be called; choose another with `override --entry`")
        owner, _, method = self.target.rpartition(".")
        arguments = []
        if "." in self.name and _needs_receiver(loader.find_object(owner), method):
            if method != "__init__":
                self._method = method
                arguments = arguments_of(self._callable, prefix="", skip=1)
            self._callable = loader.find_object(owner)
        arguments += arguments_of(self._callable, prefix="self." if self._method else "", skip=0)
        self._arguments = {Slot("argument", argument.key): argument for argument in arguments}
        self._outsiders = set(self._named) or _likely_inputs(self._arguments)
        for where, argument in self._arguments.items():
            if where in self._outsiders or (argument.is_required and argument.fixture is None):
                self.add_slot(where)

    def harmless(self, where: Slot) -> Value:
        return self._arguments[where].harmless() if where in self._arguments else Value(HARMLESS)

    def is_required(self, where: Slot) -> bool:
        return where in self._arguments and self._arguments[where].is_required

    def is_outsiders(self, where: Slot) -> bool:
        return where in self._outsiders

    def call(self, case: Case, seen: Observation, *, describe_request: bool) -> None:
        first = self._bind(case, seen, for_receiver=self._method is not None)
        second = self._bind(case, seen, for_receiver=False) if self._method else None
        if describe_request:
            owner = self.name.rpartition(".")[0]
            seen.request = (
                f"{owner}({_show(*first)}).{self._method}({_show(*second)})"
                if second
                else f"{self.name.removesuffix('.__init__')}({_show(*first)})"
            )
        result = self._callable(*first[0], **first[1])
        if second and self._method:
            result = getattr(result, self._method)(*second[0], **second[1])
        result = _settle(result)
        if hasattr(type(result), "get_wsgi_headers"):
            seen.response = wsgi.send(result, http.Request("GET", b"/", "", [], b""))
        else:
            seen.returned = repr(result) if isinstance(result, bool) else text_of(result)

    def _bind(self, case: Case, seen: Observation, *, for_receiver: bool) -> tuple[list[Any], dict[str, Any]]:
        args, kwargs = [], {}
        for where, argument in self._arguments.items():
            if where.name.startswith("self.") != for_receiver or not (where in case.values or argument.is_required):
                continue
            built = argument.build(case.values.get(where), seen)
            if argument.is_positional:
                args.append(built)
            else:
                kwargs[argument.name] = built
        return args, kwargs


def _needs_receiver(owner: Any, method: str) -> bool:
    return inspect.isclass(owner) and not isinstance(inspect.getattr_static(owner, method), (staticmethod, classmethod))


def _likely_inputs(arguments: dict[Slot, Argument]) -> set[Slot]:
    """Required arguments are the data. Options and constructor arguments count only when there are none."""
    data = {where: argument for where, argument in arguments.items() if argument.is_data}
    required = {where for where, argument in data.items() if argument.is_required}
    own = {where for where in data if not where.name.startswith("self.")}
    return (required & own) or required or own or set(data)


def _settle(result: Any) -> Any:
    """A coroutine that is never awaited, or a generator that is never read, would look like a clean run."""
    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        result = asyncio.run(_awaited(result))
    return list(itertools.islice(result, _MOST_YIELDED)) if inspect.isgenerator(result) else result


async def _awaited(result: Any) -> Any:
    if inspect.isasyncgen(result):
        return [item async for item in result]
    return await result


def _show(args: list[Any], kwargs: dict[str, Any]) -> str:
    def literal(item: Any) -> str:
        if hasattr(item, "getvalue"):
            return f"{type(item).__name__}({item.getvalue()!r})"
        return f"<{type(item).__name__}>" if " at 0x" in repr(item) else repr(item)

    return ", ".join([*map(literal, args), *(f"{name}={literal(item)}" for name, item in kwargs.items())])
