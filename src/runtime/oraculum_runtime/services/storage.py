"""Restores every store after each call, so that one input's data does not affect the next."""

from __future__ import annotations

from . import mongo, redis, sql_engine, sqlite_state


def snapshot() -> None:
    """Saves the content that `restore` returns to."""
    sql_engine.end_request()
    for store in (sqlite_state, redis, mongo):
        store.snapshot()


def restore() -> bool:
    """Says whether anything had changed."""
    sql_engine.end_request()
    return sqlite_state.restore() | redis.restore() | mongo.restore()
