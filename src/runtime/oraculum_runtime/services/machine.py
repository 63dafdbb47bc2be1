"""Makes the sandbox look like an ordinary machine, on which the target runs as an ordinary user."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from ..core import workspace
from ..hooks import state

_NOBODY = 65534


def install() -> None:
    os.utime = _failing_if_absent(os.utime)
    os.abort = _ending_only_the_call(os.abort)
    if os.geteuid() == 0:
        for name in ("getuid", "geteuid", "getgid", "getegid"):
            setattr(os, name, _unprivileged(getattr(os, name)))


def _failing_if_absent(real: Any) -> Any:
    """The sandbox lets the call succeed and do nothing. `Path.touch` makes a file only if it fails."""

    def utime(path: Any, *args: Any, dir_fd: int | None = None, follow_symlinks: bool = True, **kwargs: Any) -> None:
        os.stat(path, dir_fd=dir_fd, follow_symlinks=follow_symlinks)
        real(path, *args, dir_fd=dir_fd, follow_symlinks=follow_symlinks, **kwargs)

    # A partial, unlike a function, does not bind when it is stored in a class.
    stand_in = functools.update_wrapper(functools.partial(utime), real)
    for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        supported.update([stand_in] if real in supported else [])
    return stand_in


def _ending_only_the_call(real: Callable[[], NoReturn]) -> Callable[[], NoReturn]:
    """A server would start another worker, and the search should not pay for that."""

    def abort() -> NoReturn:
        if state.is_in_call:
            raise SystemExit("os.abort()")
        real()

    return abort


def _unprivileged(real: Callable[[], int]) -> Callable[[], int]:
    """Many programs refuse root. Libraries get the truth, since they compare it with the owners of files."""
    return lambda: _NOBODY if workspace.is_target(sys._getframe(1).f_code.co_filename) else real()
