"""Puts every store back after each call, so that one input's data does not meet the next."""

from __future__ import annotations

from . import mongo, redis, sqlite_state


def keep_as_is() -> None:
    """Makes the present content what the stores are put back to."""
    for store in (sqlite_state, redis, mongo):
        store.keep_as_is()


def put_back() -> bool:
    """Says whether anything had changed."""
    return sqlite_state.put_back() | redis.put_back() | mongo.put_back()
