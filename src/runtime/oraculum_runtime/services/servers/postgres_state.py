"""Saves and restores the databases of the job's PostgreSQL."""

from __future__ import annotations

from collections.abc import Callable

from .postgres_wire import Connection

# Each is told of a database that a call opens for the first time.
listeners: list[Callable[[Connection], None]] = []


def connections() -> list[Connection]:
    """One to each database, with the application's rights. Restoring undoes what they write."""
    return []
