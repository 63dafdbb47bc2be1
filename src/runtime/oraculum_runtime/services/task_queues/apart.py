"""Runs a task as if in another process: it sees nothing that a request left in this one, and leaves nothing.

It stays in the caller's thread, since a worker's tasks run in a main thread, and only that can be interrupted.
"""

from __future__ import annotations

import contextlib
import contextvars
import itertools
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any

from ...core import workspace
from ...core.markers import NUMBER, has_word
from ...core.observation import text_of
from ...hooks import state
from .. import memory, thread_locals

_MAX_CONTAINERS = 1000
_MAX_DEPTH = 5

is_inside = False

_context = contextvars.Context()
# The target's variables and containers, each with its content at the start.
_containers: list[tuple[Any, Any]] | None = None


def remember_start() -> None:
    """A worker imports the same modules, so it has what they set up."""
    global _context
    _context = contextvars.copy_context()
    thread_locals.remember_start()
    _find_containers(is_late=False)


def run(work: Callable[[], None]) -> None:
    global is_inside
    is_inside = True
    try:
        with _without_input(), thread_locals.exchanged(), _without_loop():
            _context.run(work)
    finally:
        is_inside = False


@contextlib.contextmanager
def _without_loop() -> Iterator[None]:
    """An async view may wait for a task that starts a loop of its own."""
    events = sys.modules.get("asyncio.events")
    loop = events and events._get_running_loop()
    if events:
        events._set_running_loop(None)
    try:
        yield
    finally:
        if events:
            events._set_running_loop(loop)


def _find_containers(*, is_late: bool) -> list[tuple[Any, Any]]:
    global _containers
    modules = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    own = [one for one in modules if workspace.is_target(str(one.get("__file__")))]
    found = [*own, *itertools.islice(memory.own_containers(), _MAX_CONTAINERS)]
    # It is late if a request was the first to import the library. That one's input is no part of the start.
    tracked = set(map(id, found))
    _containers = [(one, _cleaned(one, _tracked_items(one, tracked)) if is_late else _copy(one)) for one in found]
    return _containers


def _tracked_items(container: Any, tracked: set[int]) -> Any:
    """Those that are cleaned by themselves."""
    if type(container) is list:
        return []
    return {key: item for key, item in _copy(container).items() if id(item) in tracked and not _holds_input(key)}


@contextlib.contextmanager
def _without_input() -> Iterator[None]:
    """Only what holds input is hidden. Any other change may be a lazy start, which a worker would make too."""
    containers = _find_containers(is_late=True) if _containers is None else _containers
    hidden = [(one, _hide(one, start)) for one, start in containers]
    try:
        yield
    finally:
        for one, start in containers:
            _hide(one, start)
        for one, content in hidden:
            if type(content) is list:
                one[:] = content
            elif content is not None:
                _put(one, content)


def _hide(container: Any, start: Any) -> Any:
    """Gives the list as it was, or the dictionary's hidden items. None if nothing was hidden."""
    if not memory.is_changed(container, start):
        return None
    content, clean = _copy(container), _cleaned(container, start)
    if not memory.is_changed(container, clean):
        return None
    if type(container) is list:
        container[:] = clean
        return content
    hidden = {key: item for key, item in content.items() if key not in clean or clean[key] is not item}
    _put(container, {key: clean[key] for key in hidden if key in clean}, hidden.keys() - clean.keys())
    return hidden


def _put(container: Any, items: dict[Any, Any], removed: Any = ()) -> None:
    """Item by item, since other threads may be using a module's variables."""
    # An OrderedDict keeps a list of its own. Other subclasses may act on each change.
    kind: Any = OrderedDict if isinstance(container, OrderedDict) else dict
    for key in removed:
        kind.__delitem__(container, key)
    for key, item in items.items():
        kind.__setitem__(container, key, item)


def _copy(container: Any) -> Any:
    return list(container) if type(container) is list else dict(dict.items(container))


def _holds_input(thing: Any, depth: int = _MAX_DEPTH) -> bool:
    if issubclass(type(thing), (str, bytes)):
        text = text_of(thing) or ""
        # A constant of the code's, or an input from Atheris, has none of our words.
        is_sent = any(sent in text if state.mutating else sent == text for sent in state.seen.sent)
        return is_sent or has_word(text) or NUMBER in text
    if type(thing) is int:
        return thing == int(NUMBER)
    return depth > 0 and any(_holds_input(member, depth - 1) for member in memory.members_of(thing))


def _cleaned(container: Any, start: Any) -> Any:
    """Its content, with whatever new holds input put back as it was at the start."""
    if type(container) is list:
        old = set(map(id, start))
        return [item for item in container if id(item) in old or not _holds_input(item)]
    clean = {}
    for key, item in _copy(container).items():
        if (key in start and start[key] is item) or not _holds_input((key, item)):
            clean[key] = item
        elif key in start:
            clean[key] = start[key]
    return clean
