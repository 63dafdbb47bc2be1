"""Reading the rows that a project's test has made in PostgreSQL."""

from types import SimpleNamespace

import pytest
from both_databases import connect
from oraculum_runtime.recording import databases
from oraculum_runtime.services.servers import postgres_drivers, postgres_links

SCHEMA = "CREATE TABLE notes (id serial PRIMARY KEY, is_open bool, body bytea, tags text[])"
INSERT = "INSERT INTO notes (is_open, body, tags) VALUES (true, 'a', '{b}')"
ROW = {"id": 1, "is_open": 1, "body": b"a", "tags": "{b}"}


class Driver:
    """What is asked of a connection of psycopg's."""

    closed = False

    def __init__(self, connection):
        self.fileno = connection._stream.fileno
        self.info = SimpleNamespace(backend_pid=int(connection.rows("SELECT pg_backend_pid()")[0][0]))


def recorded(postgres):
    """Gives the test's connection, and what reads its notes."""
    postgres.make(SCHEMA)
    connect(postgres.folder, "postgres", "postgres").rows(f"""
        DROP ROLE IF EXISTS {postgres_links.KEEPER}, {postgres_links.PLANTER};
        CREATE ROLE {postgres_links.KEEPER} LOGIN IN ROLE application;
        CREATE ROLE {postgres_links.PLANTER} LOGIN IN ROLE application;
    """)
    own = postgres_links.OWN_DATABASE
    postgres_links.connect = lambda user, name: connect(postgres.folder, user, "postgres" if name == own else name)
    databases.install()
    driver = Driver(postgres.connection)
    postgres_drivers.blocking[driver] = lambda _: None

    def read():
        problems = []
        return list(databases.read(problems).rows.get("notes", {}).values()), problems

    return driver, read


@pytest.mark.parametrize("beginning", ["", "BEGIN;"])
def test_rows_are_read_whether_or_not_they_are_committed(source, postgres, beginning):
    _driver, read = recorded(postgres)
    postgres.run(f"{beginning} SET timezone = 'Asia/Tokyo'")
    assert read() == ([], [])
    postgres.run(INSERT)
    assert read() == ([ROW], [])
    assert postgres.run("SHOW timezone") == [("Asia/Tokyo",)]
    postgres.run("ROLLBACK")
    assert read() == ([] if beginning else [ROW], [])


def test_a_new_column_is_noticed(source, postgres):
    _driver, read = recorded(postgres)
    postgres.run(f"BEGIN; {INSERT}")
    read()
    postgres.run("ALTER TABLE notes ADD size int DEFAULT 3")
    assert read() == ([{**ROW, "size": 3}], [])


def test_a_read_that_fails_is_reported_and_spoils_no_transaction(source, postgres):
    _driver, read = recorded(postgres)
    postgres.run(f"BEGIN; {INSERT}; REVOKE SELECT ON notes FROM application")
    assert read() == ([], ["a test's database could not be read: permission denied for table notes"])
    assert postgres.run("SELECT 1") == [("1",)]


def test_rows_behind_a_connection_that_cannot_be_borrowed_are_reported(source, postgres):
    driver, read = recorded(postgres)
    driver.async_ = True
    postgres.run(f"BEGIN; {INSERT}")
    rows, (problem,) = read()
    assert rows == [] and "uncommitted rows" in problem
