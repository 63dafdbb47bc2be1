"""Restores every store after each call, so that one input's data does not affect the next."""

from __future__ import annotations

from . import mongo, redis, sqlite_state


def snapshot() -> None:
    """Saves the content that `restore` returns to."""
    for store in (sqlite_state, redis, mongo):
        store.snapshot()


def restore() -> bool:
    """Says whether anything had changed."""
    return sqlite_state.restore() | redis.restore() | mongo.restore()
