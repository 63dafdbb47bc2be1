"""Log injection."""

from __future__ import annotations

import logging

from ..case import MARKER, Check
from ..guard import scratch


class LogCheck(Check):
    """Reads the project's own records at every level, as its filters and formatters would write them."""

    variants = (f"x\n{MARKER}", f"x\r\n{MARKER}")

    def install(self) -> None:
        logging.Logger.isEnabledFor = lambda *_: True  # type: ignore[method-assign]
        logging.Logger.callHandlers = lambda *given: self.read(*given)  # type: ignore[method-assign]

    def read(self, logger: logging.Logger, record: logging.LogRecord) -> None:
        handlers = list(logger.handlers)
        while logger.propagate and logger.parent:
            logger = logger.parent
            handlers += logger.handlers
        handlers = [one for one in handlers if not isinstance(one, logging.NullHandler)] or [logging.Handler()]
        for handler in handlers if record.pathname.startswith(scratch()) else ():
            if handler.filter(record) and f"\n{MARKER}" in handler.format(record):
                self.noted.append(f"it began a line of its own in the record {handler.format(record)!r}")
