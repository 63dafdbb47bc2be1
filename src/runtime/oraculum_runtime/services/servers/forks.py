"""Forks so that a child shares no connection with its parent, and undoes what a worker did in the servers."""

from __future__ import annotations

import os

from . import postgres_drivers, postgres_sessions, postgres_state, redis_state, switchboard


def prepare() -> bool:
    """Takes the servers' content for what each worker starts with. False if a worker cannot be forked."""
    postgres_drivers.end_request(commits=True)
    postgres_state.snapshot()
    redis_state.snapshot()
    return postgres_sessions.can_be_renewed()


def fork() -> int:
    with switchboard.uninterrupted():
        sessions = postgres_sessions.describe()
        child = os.fork()
    if child == 0:
        try:
            postgres_sessions.renew(sessions)
        except Exception as error:
            # It must not go on as a second parent.
            os.write(2, f"a child process could not connect to PostgreSQL: {error}\n".encode())
            os._exit(1)
    return child


def follow_child() -> None:
    """After a child that made calls, and before restoring. It may have been the first to use a server."""
    redis_state.notice_server()
    postgres_state.drop_childs_databases()


def undo_worker() -> bool:
    """False if the next worker needs new servers."""
    try:
        redis_state.undo_worker()
    except (switchboard.ServerError, OSError):
        return False
    return postgres_state.undo_worker()
