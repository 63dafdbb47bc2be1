"""Learns a route's slots by seeing what is looked up in the request's query, form and files."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ...core.inputs import Slot
from ...core.markers import has_word

Note = Callable[[Slot], None]

# They look up what is no input of the application's, or fields that `validators` lists with their types.
_IGNORED = (
    *(f"django.{part}" for part in ("middleware", "forms", "http", "urls", "template", "contrib.admin")),
    "rest_framework.",
)


@contextlib.contextmanager
def discovering(note: Note) -> Iterator[None]:
    from django.http import QueryDict
    from django.utils.datastructures import MultiValueDict

    def spying(real: Callable[..., Any]) -> Callable[..., Any]:
        def lookup(container: Any, key: Any, *args: Any, **kwargs: Any) -> Any:
            frame: Any = sys._getframe(1)
            while frame.f_globals.get("__name__") in (MultiValueDict.__module__, __name__):
                frame = frame.f_back
            if type(key) is str and not has_word(key) and not frame.f_globals.get("__name__", "").startswith(_IGNORED):
                kinds = (
                    [getattr(container, "_kind", "form")] if isinstance(container, QueryDict) else ["file_name", "file"]
                )
                for kind in kinds:
                    note(Slot(kind, key))
            return real(container, key, *args, **kwargs)

        return lookup

    def telling_kind(real: Callable[..., Any]) -> Callable[..., Any]:
        def make(container: Any, *args: Any, **kwargs: Any) -> None:
            real(container, *args, **kwargs)
            if sys._getframe(1).f_code.co_name == "GET" or sys._getframe(1).f_globals["__name__"].endswith("asgi"):
                container._kind = "query"

        return make

    with contextlib.ExitStack() as patches:
        patches.callback(delattr, MultiValueDict, "__contains__")
        MultiValueDict.__contains__ = spying(dict.__contains__)
        for owner, name, wrapper in (
            (MultiValueDict, "__getitem__", spying),
            (MultiValueDict, "getlist", spying),
            (QueryDict, "__init__", telling_kind),
        ):
            patches.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, wrapper(getattr(owner, name)))
        yield
