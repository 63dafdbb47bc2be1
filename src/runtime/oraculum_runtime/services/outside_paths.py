"""Lets the target make and write folders such as `/data`, which the sandbox withholds, by moving them into scratch."""

from __future__ import annotations

import builtins
import functools
import inspect
import io
import os
import sqlite3
import sys
from collections.abc import Callable, Iterable
from typing import Any

from ..core import workspace
from ..hooks import state

# These hold the system's own files, so only their sub-folders are moved.
_SHARED = frozenset({"etc", "usr", "usr/local", "usr/share", "usr/lib", "usr/local/etc", "home", "opt", "run", "dev"})
_NEVER = ("/proc/", "/sys/", "/bin/", "/sbin/", "/lib/", "/lib64/", "/usr/bin/", "/usr/sbin/", "/usr/local/bin/")
_DEVICES = ("/dev/null", "/dev/std", "/dev/tty", "/dev/fd", "/dev/urandom", "/dev/random", "/dev/zero")
_ONE_PATH = "open stat lstat access mkdir rmdir remove unlink listdir scandir chdir chmod chown utime readlink statvfs"
_TWO_PATHS = "rename replace link symlink"

_tops: tuple[str, ...] = ()
# The folders that it has tried to write to, and that are not moved.
refused: list[str] = []


def top_of(path: str) -> str | None:
    """The folder to move for a path, if it is one that the target could have for itself."""
    path = path.removeprefix("sqlite:///")
    parts = [part for part in os.path.normpath(path).split("/") if part]
    if not path.startswith("/") or not parts or ":" in path or (path + "/").startswith(_NEVER + _DEVICES):
        return None
    depth = next((depth for depth in range(1, len(parts) + 1) if "/".join(parts[:depth]) not in _SHARED), 0)
    top = "/" + "/".join(parts[:depth])
    is_ours = workspace.is_within(os.path.normpath(path), workspace.scratch) or any(
        map(path.startswith, _own_folders())
    )
    return None if not depth or is_ours else top


@functools.cache
def _own_folders() -> tuple[str, ...]:
    return (sys.prefix + "/lib", sys.base_prefix + "/lib", *(one for one in sys.path if os.path.isabs(one)))


def moved(path: Any) -> Any:
    if not _tops or not isinstance(path, (str, os.PathLike)):
        return path
    text = os.fspath(path)
    if not isinstance(text, str) or not (text + "/").startswith(_tops):
        return path
    # Scratch, and Python's own files, may lie below a folder that is moved, such as /tmp.
    is_ours = (workspace.scratch + "/").startswith(text.rstrip("/") + "/") or text.startswith(workspace.scratch)
    is_above_ours = is_ours and text.rstrip("/") + "/" in _tops
    if (is_ours and not is_above_ours) or text.startswith(_own_folders()):
        return path
    return f"{workspace.scratch}/system{text}"


def watch() -> None:
    def note(path: Any) -> None:
        top = top_of(os.fspath(path)) if isinstance(path, (str, os.PathLike)) else None
        if top and top not in refused and not state.is_in_call:
            refused.append(top)

    state.listen("open", lambda arguments: note(arguments[0]) if arguments[2] & (os.O_WRONLY | os.O_RDWR) else None)
    for event in ("os.mkdir", "sqlite3.connect"):
        state.listen(event, lambda arguments: note(arguments[0]))


def move(tops: Iterable[str], mounts: dict[str, str]) -> None:
    """`mounts` are paths that lead to folders of the checkout."""
    global _tops
    _own_folders()
    _tops = tuple(top + "/" for top in tops)
    for top in _tops:
        os.makedirs(os.path.dirname(moved(top[:-1])), exist_ok=True)
    for inside, origin in sorted(mounts.items()):
        if (link := moved(inside)) != inside and not os.path.lexists(link):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(os.path.normpath(os.path.join(workspace.root, origin)), link)
    if not _tops:
        return
    for names, count in ((_ONE_PATH, 1), (_TWO_PATHS, 2)):
        for name in names.split():
            setattr(os, name, _moving(getattr(os, name), count))
    builtins.open = io.open = _moving(io.open, 1)
    sqlite3.connect = sqlite3.dbapi2.connect = _moving(sqlite3.connect, 1)
    # Before Python 3.11, pathlib keeps the functions that it found when it was imported.
    accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
    for name in f"{_ONE_PATH} {_TWO_PATHS}".split() if accessor else ():
        if inspect.isbuiltin(vars(accessor).get(name)):
            setattr(accessor, name, _moving(getattr(accessor, name), 1 + (name in _TWO_PATHS)))


def _moving(real: Callable[..., Any], count: int) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        return real(*map(moved, args[:count]), *args[count:], **kwargs)

    # A partial, unlike a function, does not bind when it is stored in a class.
    moving = functools.update_wrapper(functools.partial(call), real)
    for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if real in supported:
            supported.add(moving)
    return moving
