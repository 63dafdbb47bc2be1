"""Log injection: a record, as the application's own filters and formatters write it, gained a line."""

from __future__ import annotations

import contextlib
import csv
import io
import logging
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from ..core.markers import MARKER
from ..core.observation import Observation, text_of
from ..hooks import state, watch
from ..hooks.call import Call
from .shared.base import RECORDED_CALL, RETURN_VALUE, Evidence, Oracle, usual_text


class Log(Oracle):
    strategies = (RETURN_VALUE, RECORDED_CALL)

    def install(self) -> None:
        super().install()
        is_enabled, call_handlers = logging.Logger.isEnabledFor, logging.Logger.callHandlers

        def enable(logger: logging.Logger, level: int) -> bool:
            if is_enabled(logger, level):
                return True
            # Where the project leaves logging to whoever deploys it, any level may be on.
            is_open = state.in_sink.get() and logger.getEffectiveLevel() == logging.WARNING
            if is_open:
                state.seen.assume(f"logging is on at level {logging.getLevelName(level)}")
            return is_open

        def capture(logger: logging.Logger, record: logging.LogRecord) -> None:
            if not state.in_sink.get():
                call_handlers(logger, record)
                return
            for line in _written(logger, record):
                watch.record(line, is_written=True)
            if not state.seen.records:
                watch.record(record.getMessage())

        logging.Logger.isEnabledFor = enable  # type: ignore[method-assign,assignment]
        logging.Logger.callHandlers = capture  # type: ignore[method-assign,assignment]

    def intercept(self, call: Call) -> Any:
        if call.callee is print:
            call.record(" ".join(map(str, call.args)), is_written=_is_file(call.kwargs.get("file") or sys.stdout))
        elif getattr(call.callee, "__name__", "") == "write" and not call.is_project_code:
            call.record(text_of(call.args) or "", is_written=_is_file(call.receiver))
        return call.proceed()

    def finish(self, seen: Observation) -> None:
        for record in seen.records:
            if record.get("is_value") and record["text"] == seen.returned:
                record["is_written"] = True
                seen.assume("the returned text is written to a log")

    def probes(self, harmless: Observation) -> Iterable[str]:
        return (f"x\n{MARKER}", f"x\r\n{MARKER}")

    def can_judge(self, seen: Observation) -> bool:
        return any(record.get("is_written") for record in seen.records)

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        usual = usual_text(harmless)
        for record in seen.records:
            text = record["text"]
            starts_line = all(f"\n{MARKER}" in part.lower() for part in (text, seen.probe))
            if (
                record.get("is_written")
                and starts_line
                and not _is_one_csv_row(text)
                and text.count("\n") > usual.count("\n")
            ):
                return Evidence("line", "the log gained a line", text, usual)
        return None


def _written(logger: logging.Logger, record: logging.LogRecord) -> Iterator[str]:
    handlers: list[logging.Handler] = []
    owner: logging.Logger | None = logger
    while owner is not None:
        handlers += owner.handlers
        last = owner
        owner = owner.parent if owner.propagate else None
    # A deployment may add a handler to the root logger, but only records that get there would see it.
    if last.propagate and all(isinstance(handler, logging.NullHandler) for handler in handlers):
        yield record.getMessage()
    for handler in handlers:
        kept = handler.filter(record)
        if kept:
            yield from _written_by(handler, kept if isinstance(kept, logging.LogRecord) else record)


def _is_one_csv_row(text: str) -> bool:
    with contextlib.suppress(csv.Error):
        return len(list(csv.reader(io.StringIO(text), strict=True))) == 1
    return False


def _is_file(stream: Any) -> bool:
    """Any other object may change what it is given, or keep it."""
    return isinstance(stream, (io.TextIOWrapper, io.BufferedWriter))


def _written_by(handler: logging.Handler, record: logging.LogRecord) -> Iterator[str]:
    """Nothing for a handler that passes the record on, or writes it where we cannot see."""
    if isinstance(handler, logging.StreamHandler) and (handler.stream is None or _is_file(handler.stream)):
        if type(handler).emit.__module__.startswith("logging"):
            yield handler.format(record)
            return
        stream, handler.stream = handler.stream, io.StringIO()
        try:
            handler.emit(record)
            yield handler.stream.getvalue().removesuffix("\n")
        finally:
            handler.stream = stream
