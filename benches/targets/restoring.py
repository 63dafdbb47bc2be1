"""Times the runtime's own restore on 100 tables. It runs in the sandbox, and ends with its figures."""

from __future__ import annotations

import random
import statistics
import sys
import time
from collections.abc import Callable

import psycopg
from oraculum_runtime.services import storage

TABLES, ROWS, RESTORES = 100, 100, 1000
connection = psycopg.connect("host=db.invalid dbname=shop user=shop", autocommit=True)
for number in range(TABLES):
    connection.execute(
        f"CREATE TABLE t{number} (id serial PRIMARY KEY, name text UNIQUE, facts jsonb, "
        f"parent int REFERENCES t{number - number % 2} ON DELETE CASCADE);"
        f"INSERT INTO t{number} (name, facts, parent) SELECT md5(n::text), '{{}}', n FROM generate_series(1, {ROWS}) n"
    )
chance = random.Random(0)


def content() -> list[object]:
    queries = (f"TABLE t{number}; SELECT last_value, is_called FROM t{number}_id_seq" for number in range(TABLES))
    return [connection.execute(one).fetchall() for query in queries for one in query.split(";")]


def read() -> None:
    connection.execute(f"TABLE t{chance.randrange(TABLES)}")


def write() -> None:
    """An insertion, an update, and a deletion that may cascade to a fourth table."""
    one, other, third = chance.sample(range(TABLES), 3)
    connection.execute(f"INSERT INTO t{one} (name) VALUES ('new')")
    connection.execute(f"UPDATE t{other} SET facts = '[1]' WHERE id = 5")
    connection.execute(f"DELETE FROM t{third} WHERE id = 7")


def milliseconds(call: Callable[[], None], after: Callable[[], object]) -> str:
    times = []
    for _ in range(RESTORES):
        call()
        started = time.perf_counter()
        after()
        times.append((time.perf_counter() - started) * 1000)
    return f"{statistics.median(times):.2f},{statistics.quantiles(times, n=100)[-1]:.2f}"


before = content()
storage.snapshot()
baseline = milliseconds(read, lambda: connection.execute("SELECT 1"))
figures = [baseline, milliseconds(read, storage.restore), milliseconds(write, storage.restore)]
sys.exit(f"figures={','.join(figures)},{content() == before}")
