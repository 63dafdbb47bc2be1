"""A call at the sink, as an oracle is handed it."""

from __future__ import annotations

import inspect
from types import BuiltinFunctionType, FrameType
from typing import Any

from ..core import workspace
from ..core.observation import Record, text_of
from ..core.sites import Sink

_IN_PLACE = compile("__oraculum_callee__(*__oraculum_args__, **__oraculum_kwargs__)", "<flagged call>", "eval")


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
        """The project's own function may check or discard its argument, so the argument is no evidence."""
        if type(self.callee) is BuiltinFunctionType:
            return False
        code = getattr(inspect.unwrap(self.callee), "__code__", None)
        return code is not None and workspace.is_target(code.co_filename)

    @property
    def is_unlisted(self) -> bool:
        """Whether no argument is known to be the text, so that only what the call does can show a flaw."""
        return self.sink.argument is None and self.sink.keyword is None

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

    def proceed_in_place(self) -> Any:
        """Makes the call from a frame with the caller's variables, since the likes of `DataFrame.query` read them."""
        if self.callee in (eval, exec):
            return self.proceed()
        own = {"__oraculum_callee__": self.callee, "__oraculum_args__": self.args, "__oraculum_kwargs__": self.kwargs}
        return eval(_IN_PLACE, self.frame.f_globals, {**self.frame.f_locals, **own})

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
