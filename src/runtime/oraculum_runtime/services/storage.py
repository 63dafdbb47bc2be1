"""Puts every store back after each call, so that one input's data does not meet the next."""

from __future__ import annotations

from . import mongo, redis, sqlite_state


def snapshot() -> None:
    """Makes the present content what the stores are put back to."""
    for store in (sqlite_state, redis, mongo):
        store.snapshot()


def restore() -> bool:
    """Says whether anything had changed."""
    return sqlite_state.restore() | redis.restore() | mongo.restore()
