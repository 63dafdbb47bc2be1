"""Gives a trace function the events of the target's code.

`sys.settrace` calls Python for every function of the framework too. `sys.monitoring`, from Python 3.12, can be told to
leave those alone.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import sys
import threading
from collections.abc import Callable, Container, Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple

from ..core import workspace

TraceFunction = Callable[[FrameType, str, Any], Any]

# Python has given 0, 1, 2 and 5 to debuggers, coverage, profilers and optimisers.
_TOOL = 4
_monitoring: Any = getattr(sys, "monitoring", None)


class _Tracer(NamedTuple):
    on_call: TraceFunction
    opcodes_of: Callable[[CodeType], Container[int]]
    # Each frame that is running, with its own trace function.
    frames: dict[FrameType, TraceFunction]


# A pooled thread outlives the call that started it, so each event asks which is current.
_current: list[_Tracer] = []


@contextlib.contextmanager
def traced(on_call: TraceFunction, opcodes_of: Callable[[CodeType], Container[int]]) -> Iterator[None]:
    """A frame that sets `f_trace_opcodes` hears at least of the offsets from `opcodes_of`, which never change."""
    _current.append(_Tracer(on_call, opcodes_of, {}))
    if _claim_tool():
        _register(is_on=True)
    else:
        # Python 3.12 reports opcodes only if some frame asked for them before tracing began.
        sys._getframe().f_trace_opcodes = True
        threading.settrace(lambda *details: _current[-1].on_call(*details) if _current else None)
        sys.settrace(on_call)
    try:
        yield
    finally:
        stop()
        _current.pop()


def stop() -> None:
    if _current and _claim_tool():
        _register(is_on=False)
    else:
        sys.settrace(None)


@functools.cache
def _claim_tool() -> bool:
    if _monitoring is None or _monitoring.get_tool(_TOOL) is not None:
        return False
    _monitoring.use_tool_id(_TOOL, "oraculum")
    events = _monitoring.events
    _monitoring.set_events(
        _TOOL, events.PY_START | events.PY_RESUME | events.PY_THROW | events.RAISE | events.PY_UNWIND
    )
    return True


def _register(*, is_on: bool) -> None:
    """The events stay set, since a change to them has Python instrument every function again."""
    for name, callback in _CALLBACKS.items():
        _monitoring.register_callback(_TOOL, getattr(_monitoring.events, name), callback if is_on else None)


def _on_start(code: CodeType, _offset: int) -> Any:
    return _enter(sys._getframe(1), code) if code.co_filename.startswith(workspace.root) else _monitoring.DISABLE


def _on_throw(code: CodeType, _offset: int, _error: BaseException) -> None:
    if code.co_filename.startswith(workspace.root):
        _enter(sys._getframe(1), code)


def _enter(frame: FrameType, code: CodeType) -> None:
    for tracer in _current[-1:]:
        if follow := tracer.on_call(frame, "call", None):
            tracer.frames[frame], events = follow, _monitoring.events
            wanted = events.LINE | events.JUMP | events.PY_RETURN | events.PY_YIELD
            wanted |= events.INSTRUCTION if frame.f_trace_opcodes else 0
            _monitoring.set_local_events(_TOOL, code, wanted | _monitoring.get_local_events(_TOOL, code))


def _tell(frame: FrameType, event: str, argument: Any = None) -> None:
    for tracer in _current[-1:]:
        if follow := tracer.frames.pop(frame, None) if event == "return" else tracer.frames.get(frame):
            follow(frame, event, argument)


def _on_line(_code: CodeType, _line: int) -> None:
    _tell(sys._getframe(1), "line")


def _on_jump(code: CodeType, source: int, destination: int) -> Any:
    """A loop within one line runs that line again."""
    if destination > source or _line_at(code, source) != _line_at(code, destination):
        return _monitoring.DISABLE
    return _tell(sys._getframe(1), "line")


@functools.lru_cache(maxsize=4096)
def _line_at(code: CodeType, offset: int) -> int | None:
    return [None, *(line for start, line in dis.findlinestarts(code) if start <= offset)][-1]


def _on_instruction(code: CodeType, offset: int) -> Any:
    if any(offset not in tracer.opcodes_of(code) for tracer in _current[-1:]):
        return _monitoring.DISABLE
    return _tell(sys._getframe(1), "opcode")


def _on_return(_code: CodeType, _offset: int, value: Any) -> None:
    _tell(sys._getframe(1), "return", value)


def _on_raise(code: CodeType, _offset: int, error: BaseException) -> None:
    if code.co_filename.startswith(workspace.root):
        _tell(sys._getframe(1), "exception", (type(error), error, error.__traceback__))


def _on_unwind(code: CodeType, _offset: int, _error: BaseException) -> None:
    if code.co_filename.startswith(workspace.root):
        _tell(sys._getframe(1), "return")


_CALLBACKS: dict[str, Callable[..., Any]] = {
    "PY_START": _on_start,
    "PY_RESUME": _on_start,
    "PY_THROW": _on_throw,
    "LINE": _on_line,
    "JUMP": _on_jump,
    "INSTRUCTION": _on_instruction,
    "PY_RETURN": _on_return,
    "PY_YIELD": _on_return,
    "RAISE": _on_raise,
    "PY_UNWIND": _on_unwind,
}
