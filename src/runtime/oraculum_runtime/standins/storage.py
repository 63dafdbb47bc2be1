"""Puts every store back after each call, so that one input's data does not meet the next."""

from __future__ import annotations

from . import mongo, redis, sqlite_state

_STORES = (sqlite_state, redis, mongo)


def keep_as_is() -> None:
    """Makes the present content what the stores are put back to."""
    for store in _STORES:
        store.keep_as_is()


def put_back() -> bool:
    """Says whether anything had changed."""
    return any([store.put_back() for store in _STORES])  # noqa: C419
