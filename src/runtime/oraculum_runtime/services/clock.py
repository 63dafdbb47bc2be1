"""Cuts short the waits that the target's own code asks for during a call."""

from __future__ import annotations

import functools
import sys
import time
from collections.abc import Callable
from typing import Any

from ..core import workspace
from ..hooks import state

_MAX_SLEEP_SECONDS = 0.002


def install() -> None:
    time.sleep = _shortened(time.sleep)


def patch_asyncio(asyncio: Any) -> None:
    asyncio.sleep = _shortened(asyncio.sleep)


def _shortened(real: Callable[..., Any]) -> Any:
    def sleep(delay: float, *args: Any, **kwargs: Any) -> Any:
        is_targets = state.is_in_call and workspace.is_target(sys._getframe(1).f_code.co_filename)
        return real(min(delay, _MAX_SLEEP_SECONDS) if is_targets else delay, *args, **kwargs)

    # A partial, unlike a function, does not bind when it is stored in a class.
    return functools.update_wrapper(functools.partial(sleep), real)
