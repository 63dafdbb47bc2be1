"""Keeps what a file held before a request wrote to it, so that state which lives in files can be restored."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any, Union

from ..core import workspace
from ..core.markers import count_ours, has_word
from ..hooks import state
from . import files

# A file's bytes, True for a folder, or None where there is nothing.
Content = Union[bytes, bool, None]

# Audit event, and the positions of the paths that it changes.
_EVENTS = {"open": (0,), "os.mkdir": (0,), "os.rename": (0, 1), "os.remove": (0,), "os.rmdir": (0,)}
_EVENTS |= {"os.truncate": (0,), "shutil.rmtree": (0,)}
_WRITES = os.O_WRONLY | os.O_RDWR
_MAX_BYTES = 8 << 20
# `sqlite_state` restores those.
_DATABASE = b"SQLite format"

_originals: dict[str, Content] = {}
_saved: dict[str, Content] = {}
_touched: set[str] = set()
_is_writing = False


@functools.cache
def start() -> None:
    """Only scenarios need it. Without it, files that hold no input stay as a call left them."""
    for event in _EVENTS:
        state.listen(event, functools.partial(_on_event, event))


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if _is_writing or not state.is_in_call or (event == "open" and not arguments[2] & _WRITES):
        return
    for path in filter(None, (files.as_path(arguments[position]) for position in _EVENTS[event])):
        path = os.path.abspath(path)
        if workspace.is_within(path, workspace.scratch):
            _note(path)
            is_moved = event in ("os.rename", "shutil.rmtree")
            for folder, folders, names in os.walk(path) if is_moved else ():
                for name in (*folders, *names):
                    _note(os.path.join(folder, name))


def _note(path: str) -> None:
    if path not in _originals:
        try:
            _originals[path] = _read(path)
        except _NotKept:
            return
    _touched.add(path)


class _NotKept(Exception):
    pass


def _read(path: str) -> Content:
    with files.unobserved():
        if not os.path.isfile(path):
            return os.path.isdir(path) or None
        if os.path.getsize(path) > _MAX_BYTES:
            raise _NotKept
        with open(path, "rb") as file:
            content = file.read()
    if content.startswith(_DATABASE):
        raise _NotKept
    return content


def _differing(paths: set[str], wanted: dict[str, Content]) -> dict[str, tuple[Content, Content]]:
    """Each with what it holds, and what it should."""
    found = {}
    for path in paths:
        with contextlib.suppress(_NotKept, OSError):
            now, then = _read(path), wanted.get(path, _originals[path])
            if now != then:
                found[path] = now, then
    return found


def _write(changes: dict[str, tuple[Content, Content]]) -> None:
    global _is_writing
    _is_writing = True
    try:
        for path, (now, then) in sorted(changes.items(), reverse=True):
            with contextlib.suppress(OSError), files.unobserved():
                if then is True:
                    os.makedirs(path)
                elif isinstance(then, bytes):
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    # In place, since the target may hold it open.
                    with open(path, "wb") as file:
                        file.write(then)
                elif now is not True:
                    os.unlink(path)
                # The target may make a folder of its own only once.
                elif has_word(path):
                    os.rmdir(path)
    finally:
        _is_writing = False


def snapshot() -> dict[str, Content]:
    global _saved
    _saved = {**_saved, **{path: now for path, (now, _) in _differing(_touched, _saved).items()}}
    _touched.clear()
    return _saved


def restore() -> bool:
    changes = _differing(_touched, _saved)
    _write(changes)
    _touched.clear()
    return any(now is not True for now, _ in changes.values())


def load(saved: dict[str, Content]) -> None:
    global _saved
    _touched.update(path for path in {*_saved, *saved} if _saved.get(path, ()) is not saved.get(path, ()))
    _saved = saved
    restore()


def content() -> str:
    """Of the files that have changed."""
    return repr({path: now for path, (now, _) in _differing(_touched, _saved).items()})


def growth() -> int | None:
    """Only files that hold our words count, since any request may write a cache or a log."""
    gains = [
        _words(path, now) - _words(path, then)
        for path, (now, then) in _differing(_touched, _saved).items()
        if not path.endswith(".log") and (_words(path, now) or _words(path, then))
    ]
    return sum(gains) if gains else None


def _words(path: str, content: Content) -> int:
    return (
        0 if content is None else count_ours(path + (content.decode("latin-1") if isinstance(content, bytes) else ""))
    )
