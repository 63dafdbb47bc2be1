"""The stand-ins for databases, and their snapshots."""

import sqlite3
from types import SimpleNamespace

import pytest
from oraculum_runtime.core.markers import MARKER
from oraculum_runtime.hooks import state
from oraculum_runtime.services import column_limits, database, sqlite_state, storage

SCHEMA = """
CREATE TABLE users (id INTEGER PRIMARY KEY, name VARCHAR(8), is_admin BOOL, api_key TEXT);
CREATE TABLE notes (id INTEGER PRIMARY KEY, owner INTEGER REFERENCES users (id), title TEXT);
CREATE TABLE permissions (name TEXT);
"""


def snapshotted(name):
    sqlite_state.install()
    connection = sqlite3.connect(name, isolation_level=None)
    connection.executescript(SCHEMA)
    storage.snapshot()
    return connection


@pytest.mark.parametrize("name", ["data.db", ":memory:"])
def test_sqlite_is_restored_after_a_write(source, name):
    connection = snapshotted(name)
    assert not storage.restore()
    connection.execute("INSERT INTO notes (id) VALUES (7)")
    assert sqlite_state.newest_row() == 7
    assert storage.restore()
    assert connection.execute("SELECT * FROM notes").fetchall() == []


@pytest.mark.parametrize(("column", "fits", "too_much"), [("name", "a" * 8, "a" * 9), ("is_admin", 1, MARKER)])
def test_sqlite_refuses_what_a_server_would(source, column, fits, too_much):
    connection, insert = snapshotted("data.db"), f"INSERT INTO users ({column}) VALUES (?)"
    column_limits.enforce("data.db")
    assert connection.execute(insert, [fits]).rowcount == 1
    with pytest.raises(sqlite3.IntegrityError):
        connection.execute(insert, [too_much])


def postgres(source, **options):
    (source / "schema.sql").write_text("CREATE TABLE users (id SERIAL, name VARCHAR(8) UNIQUE, age INT);")
    driver = SimpleNamespace(connect=None, IntegrityError=KeyError, DataError=IndexError)
    database.patch_driver("psycopg2", driver)
    return driver.connect(**options).cursor()


def test_a_postgres_driver_is_answered_from_the_projects_schema(source):
    cursor = postgres(source, cursor_factory="RealDictCursor")
    cursor.execute("INSERT INTO users (name) VALUES (%s)", ["o'neil"])
    cursor.execute("SELECT id, name FROM users WHERE name = %(name)s", {"name": "o'neil"})
    assert cursor.fetchall() == [{"id": 1, "name": "o'neil"}]
    assert "SQLite stands in for PostgreSQL, with the tables of schema.sql" in state.seen.assumptions


@pytest.mark.parametrize(
    ("values", "error"), [(("taken", 1), KeyError), (("far too long", 1), IndexError), (("new", MARKER), IndexError)]
)
def test_a_broken_constraint_raises_the_drivers_own_error(source, values, error):
    cursor, insert = postgres(source), "INSERT INTO users (name, age) VALUES (%s, %s)"
    cursor.execute(insert, ("taken", 1))
    with pytest.raises(error):
        cursor.execute(insert, values)


def test_a_large_sqlite_file_is_restored_too(source):
    sqlite_state.install()
    connection = sqlite3.connect(source / "large.db", isolation_level=None)
    connection.execute("CREATE TABLE t AS SELECT zeroblob(20000000) AS content")
    storage.snapshot()
    connection.execute("INSERT INTO t VALUES (1)")
    assert storage.restore()
    assert connection.execute("SELECT count(*) FROM t").fetchone() == (1,)
