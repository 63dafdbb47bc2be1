"""Stands in for the mail server."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

PORTS = (25, 465, 587, 1025, 2525)
# Each is applied when its module is imported.
PATCHES: tuple[tuple[str, Callable[[Any], None]], ...] = ()


class Connection:
    greeting = b"554 no service\r\n"

    def answer(self, data: bytes) -> bytes:
        return self.greeting


def snapshot() -> Any:
    return None


def restore() -> bool:
    return False


def load(saved: Any) -> None:
    return None
