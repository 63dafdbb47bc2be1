"""Which lines of the target a call ran. Too slow for the fuzzing loop, so used only around it."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from .. import workspace

Edge = tuple[str, int, int]


class Trace:
    def __init__(self) -> None:
        self.edges: set[Edge] = set()
        # Each function that ran, with the globals of its module.
        self.functions: dict[CodeType, dict[str, Any]] = {}
        self.last_line: tuple[str, int] | None = None

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(None)
            threading.settrace(None)  # type: ignore[arg-type,unused-ignore]

    def _on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        code = frame.f_code
        filename = code.co_filename
        if not workspace.is_target(filename):
            return None
        self.functions[code] = frame.f_globals
        previous = 0

        def on_line(frame: FrameType, event: str, _argument: Any) -> Any:
            nonlocal previous
            if event == "line":
                line = frame.f_lineno
                self.edges.add((filename, previous, line))
                self.last_line = (filename, line)
                previous = line
            return on_line

        return on_line
