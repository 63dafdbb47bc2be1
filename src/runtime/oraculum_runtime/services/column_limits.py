"""Makes SQLite refuse what the server that it stands in for would, so that stored input gets no further here."""

from __future__ import annotations

import contextlib
import re
import sqlite3

from ..core.markers import MARKER
from .sql_names import quoted
from .sqlite_state import rows_of, tables

_LIMITED_TEXT = re.compile(r"CHAR\s*\((\d+)\)")
_NOT_TEXT = re.compile(r"INT|REAL|FLOA|DOUB|DEC|NUM|BOOL|DATE|TIME")


def enforce(path: str) -> None:
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(path)) as database:
        for table in tables(database):
            columns = rows_of(database, f"PRAGMA table_info({quoted(table)})")
            refusals = [test for _, name, kind, *_ in columns if (test := _refusal(quoted(name), kind.upper()))]
            # Input that must equal a row of another table is not the outsider's own text.
            referring = (row[3] for row in rows_of(database, f"PRAGMA foreign_key_list({quoted(table)})"))
            refusals += [f"instr(lower(NEW.{quoted(name)}), '{MARKER}')" for name in referring]
            for change in ("INSERT", "UPDATE") if refusals else ():
                database.execute(
                    f"CREATE TRIGGER IF NOT EXISTS {quoted(f'{table} {change}')} BEFORE {change} ON {quoted(table)} "
                    f"WHEN {' OR '.join(refusals)} BEGIN SELECT RAISE(ABORT, 'a value does not fit its column'); END"
                )


def _refusal(column: str, kind: str) -> str | None:
    if limit := _LIMITED_TEXT.search(kind):
        return f"length(NEW.{column}) > {limit[1]}"
    return f"instr(lower(NEW.{column}), '{MARKER}')" if _NOT_TEXT.search(kind) else None
