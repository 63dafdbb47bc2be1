"""Tries something in a child process, which can be cut off and leaves this one's memory as it was."""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Callable
from typing import Any

from ...hooks import tracing
from ...services.servers import forks

CUT_OFF = "cut off"


def in_child(work: Callable[[], Any], seconds: float, *, of_processor: bool) -> Any:
    """The work's result, passed back as JSON. CUT_OFF if it took too long, and None if it failed."""
    timer, alarm = (signal.ITIMER_VIRTUAL, signal.SIGVTALRM) if of_processor else (signal.ITIMER_REAL, signal.SIGALRM)
    reader, writer = os.pipe()
    child = forks.fork()
    if child == 0:
        try:
            tracing.stop()
            signal.signal(alarm, signal.SIG_DFL)
            signal.setitimer(timer, seconds)
            os.write(writer, json.dumps(work()).encode())
        finally:
            os._exit(0)
    os.close(writer)
    try:
        with os.fdopen(reader) as answer:
            reported = answer.read()
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        status = os.waitpid(child, 0)[1]
    forks.follow_child()
    return CUT_OFF if os.waitstatus_to_exitcode(status) == -alarm else json.loads(reported or "null")
