"""What Celery keeps outside the application: revocations, and results whose own backend cannot be reached."""

from __future__ import annotations

from typing import Any

# Its values are replaced, and never changed.
data: dict[Any, Any] = {}
_saved: dict[Any, Any] = {}


def snapshot() -> dict[Any, Any]:
    global _saved
    _saved = dict(data)
    return _saved


def restore() -> bool:
    if data == _saved:
        return False
    data.clear()
    data.update(_saved)
    return True


def load(saved: dict[Any, Any]) -> None:
    global _saved
    _saved = saved
    restore()


def content() -> str:
    return repr(data)


def growth() -> int | None:
    return None if data == _saved else len(data) - len(_saved)
