"""Arms one sink, and hands its calls to the oracle."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Generator, Iterator
from contextvars import ContextVar
from types import BuiltinFunctionType, FrameType
from typing import TYPE_CHECKING, Any

from ..core import workspace
from ..core.observation import Record, text_of
from ..core.sites import Sink
from . import state

if TYPE_CHECKING:
    from ..oracles.shared.base import Oracle

_in_flagged_call: ContextVar[bool] = ContextVar("in_flagged_call", default=False)
_call_handlers: dict[str, Callable[[Any], Any]] = {}
_value_handlers: dict[str, Callable[[Any], None]] = {}

# A sink in a loop must not fill the memory.
_MAX_RECORDS = 64


class Call:
    """One call at the sink, not yet made."""

    def __init__(self, sink: Sink, callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any], frame: FrameType):
        self.sink = sink
        self.callee = callee
        self.args = args
        self.kwargs = kwargs
        self.frame = frame
        self.records: list[Record] = []

    @property
    def receiver(self) -> Any:
        return getattr(self.callee, "__self__", None)

    @property
    def is_project_code(self) -> bool:
        """The project's own function may check or discard its argument, so that is no evidence yet."""
        if type(self.callee) is BuiltinFunctionType:
            return False
        code = getattr(inspect.unwrap(self.callee), "__code__", None)
        return code is not None and workspace.is_target(code.co_filename)

    def argument(self) -> Any:
        position = self.sink.argument
        if position == "receiver":
            return self.receiver if inspect.isroutine(self.callee) else self.callee
        if self.sink.keyword in self.kwargs:
            return self.kwargs[self.sink.keyword]
        if isinstance(position, int) and position < len(self.args):
            return self.args[position]
        return None

    def record(self, text: str, **details: Any) -> Record:
        record = {"text": text, **details}
        self.records.append(record)
        return record

    def proceed(self) -> Any:
        if self.callee in (eval, exec) and len(self.args) == 1 and not self.kwargs:
            return self.callee(self.args[0], self.frame.f_globals, self.frame.f_locals)
        return self.callee(*self.args, **self.kwargs)

    def proceed_with(self, replacement: Any) -> Any:
        """Makes the call with something harmless in place of the watched argument."""
        position = self.sink.argument
        if self.sink.keyword in self.kwargs:
            self.kwargs[self.sink.keyword] = replacement
        elif isinstance(position, int):
            self.args = (*self.args[:position], replacement, *self.args[position + 1 :])
        return self.proceed()

    def all_text(self) -> str:
        return text_of([*self.args, *self.kwargs.values()]) or ""


def on_call(key: str, callee: Any) -> Any:
    handler = _call_handlers.get(key)
    return callee if handler is None else handler(callee)


def on_value(key: str, value: Any) -> Any:
    handler = _value_handlers.get(key)
    if handler is not None:
        handler(value)
    return value


def record(text: str, **details: Any) -> None:
    """For stand-ins: keeps what they saw, if the sink's call caused it."""
    if state.in_sink.get() and len(state.seen.records) < _MAX_RECORDS:
        state.seen.records.append({"text": text, **details})


class Watch:
    def __init__(self, sink: Sink, oracle: Oracle, *, with_trace: bool) -> None:
        self.sink = sink
        self.oracle = oracle
        self.with_trace = with_trace

    def arm(self) -> None:
        _call_handlers.clear()
        _value_handlers.clear()
        for site in self.sink.sites:
            if site.callee is None:
                _value_handlers[site.key] = self._sink_value
            else:
                _call_handlers[site.key] = self._sink_call
        if self.sink.within is not None:
            _call_handlers[self.sink.within.key] = _flagged_call
        if self.sink.built_at is not None:
            _value_handlers[self.sink.built_at.key] = _flagged_value

    def _is_ours(self) -> bool:
        return self.sink.within is None or _in_flagged_call.get()

    def _arrive(self, records: list[Record], frame: FrameType | None) -> None:
        seen = state.seen
        seen.reached = True
        seen.records.extend(records[: max(0, _MAX_RECORDS - len(seen.records))])
        if self.with_trace and (not seen.trace or any(state.may_hold_input(row["text"]) for row in records)):
            seen.trace = _target_frames(frame)

    def _sink_value(self, value: Any) -> None:
        if self._is_ours():
            seen = self.oracle.see_value(value)
            self._arrive([] if seen is None else [seen], sys._getframe())

    def _sink_call(self, callee: Any) -> Any:
        if not self._is_ours():
            return callee

        def watched(*args: Any, **kwargs: Any) -> Any:
            call = Call(self.sink, callee, args, kwargs, sys._getframe(1))
            raised = state.in_sink.set(True)
            try:
                result = self.oracle.intercept(call)
            except BaseException as error:
                self._arrive(call.records, call.frame)
                if self.sink.returns is None or not isinstance(error, Exception):
                    raise
                return ast.literal_eval(self.sink.returns)
            finally:
                state.in_sink.reset(raised)
            if _is_deferred(result):
                return _defer(result, state.in_sink, lambda: self._arrive(call.records, call.frame))
            self._arrive(call.records, call.frame)
            return result if self.sink.returns is None else ast.literal_eval(self.sink.returns)

        return watched


def _flagged_call(callee: Any) -> Any:
    def watched(*args: Any, **kwargs: Any) -> Any:
        with _raised(_in_flagged_call):
            result = callee(*args, **kwargs)
        return _defer(result, _in_flagged_call, lambda: None) if _is_deferred(result) else result

    return watched


def _flagged_value(value: Any) -> None:
    flagged = state.seen.flagged
    if flagged is not None and len(flagged) < _MAX_RECORDS:
        flagged.append(text_of(value) or str(value))


@contextlib.contextmanager
def _raised(flag: ContextVar[bool]) -> Iterator[None]:
    token = flag.set(True)
    try:
        yield
    finally:
        flag.reset(token)


def _is_deferred(result: Any) -> bool:
    """Whether the call has done nothing yet. One that is never awaited or entered never reaches the sink."""
    kind: Any = type(result)
    return _defers(kind)


@functools.lru_cache(maxsize=256)
def _defers(kind: type) -> bool:
    if issubclass(kind, (contextlib._GeneratorContextManager, contextlib._AsyncGeneratorContextManager)):
        return True
    return hasattr(kind, "__await__") and hasattr(kind, "send")


def _defer(result: Any, flag: ContextVar[bool], on_start: Callable[[], None]) -> Any:
    deferred = _Deferred(result, flag, on_start)
    return deferred.run(lambda: result) if inspect.iscoroutine(result) else deferred


class _Deferred:
    """Raises the flag again when the result is awaited or entered."""

    def __init__(self, result: Any, flag: ContextVar[bool], on_start: Callable[[], None]) -> None:
        self._result, self._flag, self._on_start = result, flag, on_start

    async def run(self, start: Callable[[], Any]) -> Any:
        self._on_start()
        with _raised(self._flag):
            return await start()

    def __await__(self) -> Generator[Any, None, Any]:
        return self.run(lambda: self._result).__await__()

    def __aenter__(self) -> Any:
        return self.run(self._result.__aenter__)

    def __aexit__(self, *details: Any) -> Any:
        return self._result.__aexit__(*details)

    def __enter__(self) -> Any:
        self._on_start()
        with _raised(self._flag):
            return self._result.__enter__()

    def __exit__(self, *details: Any) -> Any:
        return self._result.__exit__(*details)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._result, name)


def follow_into_threads() -> None:
    """Thread pools do not pass context on, and the flags must follow the work."""
    from concurrent.futures import ThreadPoolExecutor

    submit = ThreadPoolExecutor.submit

    def submit_with_flags(pool: Any, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        flags = [flag for flag in (state.in_sink, _in_flagged_call) if flag.get()]

        def flagged_work() -> Any:
            with contextlib.ExitStack() as stack:
                for flag in flags:
                    stack.enter_context(_raised(flag))
                return work(*args, **kwargs)

        return submit(pool, flagged_work)

    ThreadPoolExecutor.submit = submit_with_flags  # type: ignore[method-assign]


def _target_frames(frame: FrameType | None) -> list[dict[str, Any]]:
    frames = []
    while frame is not None:
        code = frame.f_code
        if workspace.is_target(code.co_filename):
            frames.append(
                {"file": workspace.relative(code.co_filename), "line": frame.f_lineno, "function": code.co_name}
            )
        frame = frame.f_back
    return frames[::-1]
