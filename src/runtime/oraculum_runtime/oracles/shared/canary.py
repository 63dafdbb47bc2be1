"""A file of no value that no harmless input names, and a way to know that anything opened it."""

from __future__ import annotations

import contextlib
import ctypes
import os

from ...core import workspace
from ...core.errors import Blocked
from ...core.markers import MARKER, SCRATCH

_NAME = f"{MARKER}.canary"
URL = f"file://{SCRATCH}/{_NAME}"
_IN_OPEN = 0x20


def path() -> str:
    return os.path.join(workspace.scratch, _NAME)


def plant() -> None:
    with open(path(), "w") as canary:
        canary.write("<!-- canary -->")


class CanaryFile:
    """Asks the kernel, since parsers written in C raise no audit event."""

    def __init__(self) -> None:
        plant()
        libc = ctypes.CDLL(None, use_errno=True)
        self._events: int = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._events < 0 or libc.inotify_add_watch(self._events, os.fsencode(path()), _IN_OPEN) < 0:
            cause = os.strerror(ctypes.get_errno())
            raise Blocked(f"cannot watch the canary file ({cause}); raise the fs.inotify limits")

    def was_opened(self) -> bool:
        """Whether anything has opened it since the last call of this method."""
        with contextlib.suppress(BlockingIOError):
            return bool(os.read(self._events, 65536))
        return False
