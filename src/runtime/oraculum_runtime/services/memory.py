"""Restores state that lives in the process: caches, rate limits, and the target's own lists and dictionaries."""

from __future__ import annotations

import contextlib
import functools
import gc
import itertools
import operator
import sys
from collections import deque
from collections.abc import Iterator
from typing import Any

from ..core import workspace
from ..core.markers import count_ours

# Libraries' stores, by the module of their class, with the attributes that hold their content.
_CACHES = {
    "cachelib.simple": ("_cache",),
    "flask_caching.backends.simplecache": ("_cache",),
    "limits.storage.memory": ("storage", "expirations", "events"),
}
_MAX_CONTAINERS = 1000
_MAX_ITEMS = 2000
_MAX_DEPTH = 5

# Each container by its id, with a copy of its content.
Saved = dict[int, tuple[Any, Any]]

_own: list[Any] = []
_caches: list[Any] = []
_saved: Saved = {}
_is_started = False


def start() -> None:
    """Finds the containers. Only scenarios need it."""
    global _is_started
    _is_started = True
    _own[:] = itertools.islice(own_containers(), _MAX_CONTAINERS)
    if any(name in sys.modules for name in _CACHES):
        gc.unfreeze()
        stores = [(one, _CACHES.get(str(type(one).__module__), ())) for one in gc.get_objects()]
        gc.freeze()
        _caches[:] = [vars(one)[name] for one, names in stores for name in names if name in _attributes(one)]


def _attributes(thing: Any) -> dict[str, Any]:
    with contextlib.suppress(Exception):
        found = object.__getattribute__(thing, "__dict__")
        return found if type(found) is dict else {}
    return {}


@functools.cache
def _is_own_class(kind: type) -> bool:
    return workspace.is_target(str(_attributes(sys.modules.get(str(kind.__module__))).get("__file__")))


def members_of(thing: Any) -> list[Any]:
    kind: Any = type(thing)
    if issubclass(kind, dict):
        return [*dict.keys(thing), *dict.values(thing)]
    if kind in (list, tuple, set):
        return list(thing)
    return [_attributes(thing)] if not issubclass(kind, type) and _is_own_class(kind) else []


def own_containers() -> Iterator[Any]:
    modules = [
        one for one in map(_attributes, list(sys.modules.values())) if workspace.is_target(str(one.get("__file__")))
    ]
    pending = deque((thing, 0) for one in modules for name, thing in one.items() if not name.startswith("__"))
    met = set()
    while pending:
        thing, depth = pending.popleft()
        if type(thing) in (str, int) or id(thing) in met or len(members := members_of(thing)) > _MAX_ITEMS:
            continue
        met.add(id(thing))
        if issubclass(type(thing), dict) or type(thing) is list:
            yield thing
        pending.extend((member, depth + 1) for member in members if depth < _MAX_DEPTH)


def _holds_input(thing: Any, depth: int = 3) -> bool:
    if issubclass(type(thing), str):
        return count_ours(thing) > 0
    return depth > 0 and any(_holds_input(member, depth - 1) for member in members_of(thing)[:_MAX_ITEMS])


def _cache_containers() -> list[Any]:
    local = _attributes(sys.modules.get("django.core.cache.backends.locmem"))
    return [*_caches, *(one for name in ("_caches", "_expire_info") for one in local.get(name, {}).values())]


def _copy(container: Any) -> Any:
    return list(container) if type(container) is list else dict(dict.items(container))


def is_changed(container: Any, kept: Any) -> bool:
    if type(container) is list:
        return len(container) != len(kept)
    return dict.__len__(container) != len(kept) or any(map(operator.is_not, dict.values(container), kept.values()))


def _changed_by_input(saved: Saved) -> Iterator[tuple[Any, Any]]:
    """Any other change may be the target's own lazy start, which it would not make again."""
    for container in _own:
        kept = saved[id(container)][1] if id(container) in saved else container
        if is_changed(container, kept):
            now, then = ({id(one): one for one in members_of(side)} for side in (container, kept))
            if any(_holds_input(now.get(key, then.get(key))) for key in now.keys() ^ then.keys()):
                yield container, kept


def _fill(container: Any, kept: Any) -> None:
    if type(container) is list:
        container[:] = kept
        return
    # An OrderedDict keeps a list of its own. The target's subclasses may act on each change.
    kind: Any = type(container)
    owner = dict if _is_own_class(kind) else kind
    owner.clear(container)
    for key, item in kept.items():
        owner.__setitem__(container, key, item)


def snapshot() -> Saved:
    global _saved
    _saved = {id(one): (one, _copy(one)) for one in (*_own, *_cache_containers())} if _is_started else {}
    return _saved


def restore() -> bool:
    if not _is_started:
        return False
    for container in _cache_containers():
        kept = _saved.get(id(container), (None, {}))[1]
        if is_changed(container, kept):
            _fill(container, kept)
    changed = list(_changed_by_input(_saved))
    for container, kept in changed:
        _fill(container, kept)
    return bool(changed)


def load(saved: Saved) -> None:
    global _saved
    _saved = saved
    restore()


def content() -> str:
    """The texts in the containers that have changed."""
    things = [container for container, _ in _changed_by_input(_saved)]
    for _ in range(3):
        things = [member for thing in things for member in ([thing] if type(thing) is str else members_of(thing))]
    return " ".join(thing for thing in things if type(thing) is str)


def growth() -> int | None:
    gains = [len(container) - len(kept) for container, kept in _changed_by_input(_saved)]
    return sum(gains) if gains else None
