"""The runtime's own connections to PostgreSQL. None is a superuser's, and none crosses a fork."""

from __future__ import annotations

import os
import threading

from . import switchboard
from .postgres_wire import Connection, PostgresError

# It has the rights of every role of the application's.
PLANTER = "oraculum_planter"
# It has them too, and no trigger or foreign key acts on what it writes.
KEEPER = "oraculum_keeper"
# It holds nothing of the application's.
OWN_DATABASE = "oraculum"
# Whatever the application has set for its database.
_SETTINGS = (
    "SET lock_timeout = '250ms'; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; "
    "SET default_transaction_isolation = 'read committed'; SET default_transaction_read_only = off; "
    "SET client_min_messages = error; SET extra_float_digits = 3; SET DateStyle = 'ISO, MDY'"
)
_PARSED = "22012"

# The application may connect on threads of its own, and the runtime then asks what is new.
in_turn = threading.RLock()
_open: dict[tuple[str, str], Connection] = {}


def connect(user: str, database: str) -> Connection:
    with switchboard.uninterrupted():
        return Connection(switchboard.open_stream(), user, database)


def link(user: str, database: str = OWN_DATABASE) -> Connection:
    known = _open.get((user, database))
    if known is None or not known.is_usable:
        if known is not None:
            known.close()
        _open[user, database] = connect(user, database)
        _open[user, database].run(_SETTINGS)
    return _open[user, database]


def _forget_parents() -> None:
    global in_turn
    in_turn = threading.RLock()
    while _open:
        _open.popitem()[1].close()


def parses(statements: str) -> bool:
    """The server parses a whole text before it runs any of it, and here the first statement then fails."""
    try:
        with in_turn:
            link(KEEPER).run(f"SELECT 1 / 0; {statements}")
    except PostgresError as error:
        if not error.code or error.code.startswith(("08", "53", "57")):
            raise
        return error.code == _PARSED
    return False


os.register_at_fork(after_in_child=_forget_parents)
