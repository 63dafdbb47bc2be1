"""The stand-ins for databases, and their snapshots."""

import sqlite3
from types import SimpleNamespace

import pytest
from oraculum_runtime.core.markers import MARKER
from oraculum_runtime.hooks import state
from oraculum_runtime.services import column_limits, database, redis, sqlite_state, storage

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
    driver = SimpleNamespace(connect=None, IntegrityError=LookupError)
    database.patch_driver("psycopg2", driver)
    return driver.connect(**options).cursor()


def test_a_postgres_driver_is_answered_from_the_projects_schema(source):
    cursor = postgres(source, cursor_factory="RealDictCursor")
    cursor.execute("INSERT INTO users (name) VALUES (%s)", ["o'neil"])
    cursor.execute("SELECT id, name FROM users WHERE name = %(name)s", {"name": "o'neil"})
    assert cursor.fetchall() == [{"id": 1, "name": "o'neil"}]
    assert "SQLite stands in for PostgreSQL, with the tables of schema.sql" in state.seen.assumptions


@pytest.mark.parametrize("values", [("taken", 1), ("far too long", 1), ("new", MARKER)])
def test_a_broken_constraint_raises_the_drivers_own_error(source, values):
    cursor, insert = postgres(source), "INSERT INTO users (name, age) VALUES (%s, %s)"
    cursor.execute(insert, ("taken", 1))
    with pytest.raises(LookupError):
        cursor.execute(insert, values)


def command(*words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word.encode()) for word in words)


def test_redis_answers_a_command_once_it_is_whole(source):
    connection, sent = redis.Connection(), command("SET", "a", "b\r\nc") + command("GET", "a")
    assert b"".join(connection.answer(bytes([byte])) for byte in sent) == b"+OK\r\n$4\r\nb\r\nc\r\n"
    assert connection.answer(command("EVAL", "1")).startswith(b"-ERR")


def test_redis_is_restored_after_a_transaction(source):
    answer = redis.Connection().answer
    answer(command("SET", "count", "1"))
    storage.snapshot()
    replies = answer(command("MULTI") + command("INCR", "count") + command("EXEC"))
    assert replies == b"+OK\r\n+QUEUED\r\n*1\r\n:2\r\n"
    assert storage.restore()
    assert answer(command("GET", "count")) == b"$1\r\n1\r\n"


def test_a_large_sqlite_file_is_restored_too(source):
    sqlite_state.install()
    connection = sqlite3.connect(source / "large.db", isolation_level=None)
    connection.execute("CREATE TABLE t AS SELECT zeroblob(20000000) AS content")
    storage.snapshot()
    connection.execute("INSERT INTO t VALUES (1)")
    assert storage.restore()
    assert connection.execute("SELECT count(*) FROM t").fetchone() == (1,)


def test_redis_keeps_its_numbered_databases_apart(source):
    def ask(connection, *words):
        return connection.answer(
            b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(one), one) for one in words)
        )

    first, second = redis.Connection(), redis.Connection()
    ask(second, b"SELECT", b"1")
    ask(second, b"SET", b"key", b"value")
    assert (ask(first, b"EXISTS", b"key"), ask(second, b"EXISTS", b"key")) == (b":0\r\n", b":1\r\n")
