"""Transactions in the stand-in for database drivers."""

import asyncio
import contextlib
import threading
from types import SimpleNamespace

import pytest
from oraculum_runtime.core.markers import MARKER
from oraculum_runtime.hooks import state
from oraculum_runtime.services import database, sql_engine

SCHEMA = """BEGIN;
CREATE TABLE notes (body VARCHAR(8) UNIQUE);
CREATE TABLE events (id SERIAL, kind TEXT);
COMMIT;"""
ERRORS = ("UniqueViolation", "InFailedSqlTransaction", "InterfaceError", "OperationalError", "Rollback")


def driver(source, name, schema=SCHEMA):
    (source / "schema.sql").write_text(schema)
    module = SimpleNamespace(connect=None, create_pool=None, **{one: type(one, (Exception,), {}) for one in ERRORS})
    database.patch_driver(name, module)
    return module


def run(connection, *statements):
    """A single word in lower case is a note to add."""
    cursor = connection.cursor()
    for one in statements:
        cursor.execute(f"INSERT INTO notes VALUES ('{one}')" if one.islower() else one)
    return cursor


def notes(connection):
    return " ".join(sorted(body for (body,) in run(connection, "SELECT body FROM notes").fetchall()))


@pytest.mark.parametrize("name", ["psycopg2", "psycopg", "pg8000", "pymysql"])
def test_each_connection_has_its_own_transaction(source, name):
    connect = driver(source, name).connect
    first, second, third = connect(), connect(), connect()
    run(first, "a")
    run(second, "b")
    assert [notes(one) for one in (first, second, third)] == ["a", "b", ""]
    second.commit()
    third.rollback()
    assert [notes(one) for one in (first, connect())] == ["a b", "b"]
    first.rollback()
    first.commit()
    assert (notes(connect()), state.seen.unfaithful) == ("b", None)


def test_closing_or_dropping_a_connection_undoes_its_writes(source):
    module = driver(source, "psycopg2")
    run(module.connect(), MARKER)
    run(closed := module.connect(), "a").connection.close()
    with pytest.raises(module.InterfaceError):
        closed.commit()
    module.connect().commit()
    sql_engine.end_request()
    assert (notes(closed), state.seen.unfaithful) == ("", None)


@pytest.mark.parametrize(
    ("name", "script", "kept"),
    [
        ("psycopg", "a|BEGIN|b|ROLLBACK|c", "a c"),
        ("psycopg", "START TRANSACTION ISOLATION LEVEL SERIALIZABLE|a|END;|BEGIN|b", "a"),
        ("psycopg", "BEGIN|a|SAVEPOINT s|b|SAVEPOINT t|c|ROLLBACK TO s|d|ROLLBACK TO SAVEPOINT S|e|COMMIT", "a e"),
        ("psycopg", "BEGIN|SAVEPOINT s|a|RELEASE SAVEPOINT s|ABORT", ""),
        ("psycopg", "BEGIN|a|COMMIT AND CHAIN|b|ROLLBACK", "a"),
        ("psycopg", "/* why */ BEGIN; INSERT INTO notes VALUES (';commit;'); ROLLBACK;|a", "a"),
        ("psycopg", "BEGIN|a|BEGIN|ROLLBACK", ""),
        ("psycopg", "BEGIN|CREATE TABLE more (n INT)|a|ROLLBACK", ""),
        ("pymysql", "BEGIN|a|BEGIN|b|ROLLBACK", "a"),
        ("pymysql", "BEGIN|a|CREATE TABLE more (n INT)|ROLLBACK", "a"),
        ("pymysql", "SET autocommit = 0|a|ROLLBACK|b|SET autocommit=1", "b"),
    ],
)
def test_statements_control_the_transaction(source, name, script, kept):
    connect = driver(source, name).connect
    run(connect(autocommit=True), *script.split("|"))
    assert notes(connect()) == kept


@pytest.mark.parametrize(
    ("name", "kept", "is_closed"),
    [("psycopg2", "a", False), ("psycopg", "a", True), ("pg8000", "", True), ("pymysql", "", True)],
)
def test_with_a_connection_means_what_its_driver_means(source, name, kept, is_closed):
    connect = driver(source, name).connect
    with connect() as connection:
        run(connection, "a")
    with pytest.raises(KeyError), connect() as failing:
        run(failing, "b")
        raise KeyError
    assert (notes(connect()), connection.closed) == (kept, is_closed)


@pytest.mark.parametrize(
    ("name", "switch_on"),
    [
        ("psycopg2", lambda one: setattr(one, "autocommit", True)),
        ("psycopg2", lambda one: one.set_isolation_level(0)),
        ("mysql.connector", lambda one: setattr(one, "autocommit", True)),
        ("pymysql", lambda one: one.autocommit(True)),
    ],
)
def test_autocommit_leaves_nothing_to_roll_back(source, name, switch_on):
    switch_on(connection := driver(source, name).connect())
    run(connection, "a")
    connection.rollback()
    assert notes(connection) == "a"


def test_an_old_pymysql_commits_after_with(source):
    module = driver(source, "pymysql")
    module.VERSION = (0, 9, 3)
    with module.connect() as cursor:
        run(cursor, "a")
    assert notes(module.connect()) == "a"


def test_psycopg2_begins_no_transaction_after_a_commit_statement(source):
    run(connection := driver(source, "psycopg2").connect(), "a", "COMMIT", "b").connection.rollback()
    run(connection, "c").connection.rollback()
    assert notes(connection) == "a b"


def test_an_error_aborts_a_transaction_of_postgres_until_it_is_rolled_back(source):
    module = driver(source, "psycopg2")
    connection = module.connect()
    for recovery, kept in (([], ""), (["ROLLBACK TO s", "b"], "a b")):
        with pytest.raises(module.UniqueViolation):
            run(connection, "a", "SAVEPOINT s", "a")
        with pytest.raises(module.InFailedSqlTransaction):
            run(connection, "c")
        assert connection.info.transaction_status == 3
        run(connection, *recovery)
        connection.commit()
        assert notes(module.connect()) == kept


def test_an_error_in_mysql_undoes_only_its_statement(source):
    module = driver(source, "pymysql")
    with pytest.raises(module.UniqueViolation):
        run(connection := module.connect(), "a", "a")
    run(connection, "b").connection.commit()
    assert notes(module.connect()) == "a b"


def test_what_is_sent_at_once_is_stored_whole_or_not_at_all(source):
    module = driver(source, "psycopg")
    connection = module.connect(autocommit=True)
    with pytest.raises(module.UniqueViolation):
        run(connection, "INSERT INTO notes VALUES ('a'); INSERT INTO notes VALUES ('a')")
    with pytest.raises(module.UniqueViolation):
        connection.cursor().executemany("INSERT INTO notes VALUES (%s)", [("b",), ("b",)])
    with pytest.raises(module.OperationalError):
        run(module.connect(), "SET TRANSACTION READ ONLY", "c")
    assert notes(connection) == ""


def test_psycopgs_blocks_nest_and_do_not_commit_a_transaction_that_was_open(source):
    module = driver(source, "psycopg")
    connection = module.connect()
    with connection.transaction():
        run(connection, "a")
        with contextlib.suppress(module.UniqueViolation), connection.transaction():
            run(connection, "b", "a")
        with connection.transaction():
            run(connection, "c")
            raise module.Rollback
        with connection.transaction(force_rollback=True):
            run(connection, "d")
    assert notes(connection) == "a"
    with connection.transaction():
        run(connection, "e")
    assert (notes(connection), notes(module.connect())) == ("a e", "a")


def test_asyncpgs_pool_lends_separate_connections(source):
    async def use(module, add="INSERT INTO notes VALUES ($1)"):
        pool = await module.create_pool()
        async with pool.acquire() as connection:
            await connection.executemany(add, [("a",)])
            with contextlib.suppress(KeyError):
                async with connection.transaction():
                    await connection.execute(add, "b")
                    await pool.execute(add, "c")
                    raise KeyError
            await (outer := connection.transaction()).start()
            await connection.execute(add, "d")
            await (inner := connection.transaction()).start()
            await connection.execute(add, "e")
            await inner.rollback()
            await outer.commit()
            await connection.transaction().start()
            await connection.execute(add, "f")
        return sorted(row["body"] for row in await pool.fetch("SELECT body FROM notes"))

    assert asyncio.run(use(driver(source, "asyncpg"))) == ["a", "c", "d"]


def test_another_threads_write_waits_for_the_transaction_to_end(source):
    connect = driver(source, "pymysql").connect
    run(connect(autocommit=True), "a")
    take, counts = "UPDATE notes SET body = 'b' WHERE body = 'a'", []
    run(first := connect(), take)
    second = threading.Thread(target=lambda: counts.append(run(connect(), take).rowcount))
    second.start()
    second.join(0.1)
    first.commit()
    second.join()
    assert counts == [0]


def test_an_overlap_that_cannot_be_followed_is_admitted(source):
    connect = driver(source, "psycopg2").connect
    add = "INSERT INTO events (kind) VALUES ('a')"
    run(first := connect(), add)
    run(connect(autocommit=True), add)
    first.commit()
    assert "two transactions overlapped" in state.seen.unfaithful


@pytest.mark.parametrize(
    ("name", "engine", "then", "said"),
    [
        ("pymysql", "", "SELECT 1", "outlived its request"),
        ("pymysql", " ENGINE=MyISAM", "ROLLBACK", "tables cannot be"),
        ("psycopg2", "", "PREPARE TRANSACTION 'x'", "two-phase"),
    ],
)
def test_input_that_a_server_might_have_kept_is_admitted(source, name, engine, then, said):
    connection = driver(source, name, f"CREATE TABLE notes (body TEXT){engine};").connect()
    run(connection, MARKER, then)
    sql_engine.end_request()
    assert said in state.seen.unfaithful and notes(connection) == ""
