"""Which lines of the target a call ran. Too slow for the fuzzing loop, so used only around it."""

from __future__ import annotations

import collections
import contextlib
import dis
import functools
import inspect
from collections.abc import Iterable
from types import CodeType, FrameType
from typing import Any

from ..core import workspace
from ..core.errors import Delivered
from ..core.sites import is_python
from ..hooks import tracing

Edge = tuple[str, int, int]

# Distances above any count of lines: only a later site's function ran, only the sink's file, or neither.
_NEXT_SITE, SAME_FILE, FAR = 1000, 100_000, 200_000


# Before Python 3.12 every call is heard of, and to read a frame's code also runs the audit hook.
_outside_modules: set[str] = set()


class Trace:
    def __init__(self, *, sees_branches: bool = True) -> None:
        self._sees_branches = sees_branches
        self._root = workspace.root + "/"
        self.edges: set[Edge] = set()
        # Each function that ran, with the globals of its module.
        self.functions: dict[CodeType, dict[str, Any]] = {}
        self.files: set[str] = set()
        self.last_line: tuple[str, int] | None = None
        self.last_lines: dict[CodeType, tuple[str, int]] = {}
        # The lines that an error went through, and the innermost for the latest error.
        self.raised: set[tuple[str, int]] = set()
        self.last_raise: tuple[str, int] | None = None
        self.last_error: BaseException | None = None
        # Each line that returned something with a status.
        self.replies: list[tuple[int, tuple[str, int]]] = []

    def recording(self) -> contextlib.AbstractContextManager[None]:
        return tracing.traced(self._on_call, _inline_branches)

    def approach(self, places: list[tuple[str, int]]) -> tuple[int, tuple[str, int] | None]:
        """The run's distance from the first place whose function it entered, and its last line before that place."""
        for index, (file, line) in enumerate(places):
            around = [code.co_firstlineno for code in self.functions if _holds(code, file, line)]
            start = max(around, default=line + 1)
            before = [ran for name, _, ran in self.edges if name == file and start <= ran <= line]
            if before:
                return index * _NEXT_SITE + line - max(before) + 1, (file, max(before))
        return SAME_FILE if any(file in self.files for file, _ in places) else FAR, None

    def _on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        module = frame.f_globals.get("__file__")
        if module in _outside_modules:
            return None
        code = frame.f_code
        filename = code.co_filename
        if not filename.startswith(self._root):
            if filename == module:
                _outside_modules.add(filename)
            return None
        self.files.add(filename)
        # Jinja compiles a template under its file's name, with lines that are not the file's.
        if not is_python(filename):
            return None
        self.functions[code] = frame.f_globals
        branches = _inline_branches(code) if self._sees_branches else {}
        frame.f_trace_opcodes = bool(branches)
        previous = 0

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal previous
            if event == "line":
                line = frame.f_lineno
                self.edges.add((filename, previous, line))
                self.last_line = self.last_lines[code] = (filename, line)
                previous = line
            elif event == "opcode" and frame.f_lasti in branches:
                self.edges.add((filename, previous, -branches[frame.f_lasti]))
            elif event == "exception" and not issubclass(
                argument[0], (StopIteration, StopAsyncIteration, GeneratorExit, Delivered)
            ):
                self.raised.add((filename, previous))
                if argument[1] is not self.last_error:
                    self.last_error, self.last_raise = argument[1], (filename, previous)
            elif event == "return" and (status := _status_of(argument)):
                self.replies.append((status, (filename, previous)))
            return on_line

        return on_line


def _status_of(returned: Any) -> int | None:
    """Only stored attributes are read, since a proxy or a property would run the target's code."""
    if type(returned) is tuple:
        return next((part for part in returned[1:2] if type(part) is int), None)
    statuses = (inspect.getattr_static(returned, name, None) for name in ("status_code", "_status_code", "_status"))
    return next((one for one in statuses if type(one) is int), None) if "Response" in type(returned).__name__ else None


def lines_by_file(edges: Iterable[Edge]) -> dict[str, list[int]]:
    lines: dict[str, set[int]] = {}
    # An edge to a negative line is a branch within one.
    for filename, _, line in edges:
        if line and line > 0:
            lines.setdefault(workspace.relative(filename), set()).add(line)
    return {file: sorted(numbers) for file, numbers in lines.items()}


@functools.lru_cache(maxsize=4096)
def _inline_branches(code: CodeType) -> dict[int, int]:
    """Offsets that a test falls through to on its own line, with their rank. Lines hide progress through `a and b`."""
    lines = dict(dis.findlinestarts(code))
    counts: collections.Counter[int | None] = collections.Counter()
    branches, line, is_after_test = {}, None, False
    for instruction in dis.get_instructions(code):
        if instruction.opname == "NOT_TAKEN":
            continue
        if is_after_test and lines.get(instruction.offset, line) == line:
            counts[line] += 1
            branches[instruction.offset] = counts[line]
        line = lines.get(instruction.offset, line)
        is_after_test = "JUMP" in instruction.opname and "_IF_" in instruction.opname
    return branches


@functools.lru_cache(maxsize=4096)
def _holds(code: CodeType, file: str, line: int) -> bool:
    if code.co_filename != file or code.co_firstlineno > line:
        return False
    return any((later or 0) >= line for _, later in dis.findlinestarts(code))
