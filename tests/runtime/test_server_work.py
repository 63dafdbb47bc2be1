"""What the runtime does around the private servers, and how often."""

import importlib.util
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from both_databases import connect
from oraculum_runtime.core import markers
from oraculum_runtime.hooks import statements
from oraculum_runtime.services import django_settings, storage, variables
from oraculum_runtime.services.servers import postgres_drivers, postgres_links, postgres_models, switchboard
from oraculum_runtime.services.servers.postgres_database import Database

TEMPLATE = Path(__file__).parents[2] / "src/lang/python/runner/servers/template.sql"


def test_asyncpgs_statements_are_noted_whether_or_not_they_are_prepared(source):
    class Connection:
        def fetch(self, query, *values):
            return "plain"

    class Prepared:
        _connection, _query = Connection(), "SELECT $1, 2"

        def fetch(self, *values, timeout=None):
            return "prepared"

    noted = []
    statements.listeners.append(None)
    statements.note = lambda text, values, _dialect: noted.append((text, list(values)))
    modules = {
        "connect_utils": SimpleNamespace(_connect=None),
        "prepared_stmt": SimpleNamespace(PreparedStatement=Prepared),
    }
    postgres_drivers._patch_asyncpg(SimpleNamespace(Connection=Connection, **modules))
    assert (Connection().fetch("SELECT $1", "a"), Prepared().fetch("b", timeout=5)) == ("plain", "prepared")
    assert noted == [("SELECT $1", ["a"]), ("SELECT $1, 2", ["b"])]


def test_a_snapshot_asks_once_which_servers_run(source):
    asked, running = [], {switchboard.POSTGRES: False, switchboard.REDIS: False}
    switchboard.available = set(running)
    switchboard.ask = lambda command: asked.append(command) or dict(running)
    storage.snapshot()
    storage.snapshot()
    assert asked == ["status", "status"]
    running[switchboard.REDIS] = True
    assert switchboard.is_running(switchboard.REDIS)


def watched(postgres):
    """The database as the runtime keeps it, and the application's connection."""
    keeper = connect(postgres.folder, "postgres", postgres.name)
    keeper.run(TEMPLATE.read_text().replace("oraculum_keeper", "postgres"))
    keeper.run("SET session_replication_role = replica")
    postgres_links.link = lambda *_: keeper
    return Database(postgres.name), connect(postgres.folder, "application", postgres.name)


@pytest.mark.parametrize("settle", [Database.snapshot, Database.restore])
def test_each_change_of_schema_is_followed_once(source, postgres, settle):
    database, application = watched(postgres)
    application.run("CREATE TABLE boats (name text); INSERT INTO boats VALUES ('coracle')")
    database.growth()
    assert database.schema_version == 1
    application.run("CREATE TABLE oars (length int)")
    settle(database)
    assert database.schema_version == 2
    application.run("DELETE FROM boats; INSERT INTO oars VALUES (2)")
    assert database.restore() and not database.restore()
    assert application.rows("SELECT name FROM boats; SELECT length FROM oars") == [("coracle",)]
    assert database.schema_version == 2


def test_a_table_named_after_an_input_leaves_the_catalog_too(source, postgres):
    database, application = watched(postgres)
    application.run(f'CREATE TABLE "{markers.HARMLESS}" (id serial); CREATE TABLE kept (id int)')
    assert database.restore() and not database.restore()
    assert [table.name for table in database.catalog.tables.values()] == ["kept"]


def test_a_pg8000_connection_that_has_run_nothing_is_idle(source):
    class Connection:
        def __init__(self, **_options):
            self._sock = self._usock = SimpleNamespace(fileno=lambda: 7)
            self._transaction_status = None

    sys.modules["pg8000.core"] = SimpleNamespace(CoreConnection=Connection)
    postgres_drivers._patch_pg8000(None)
    connection = Connection()
    assert postgres_drivers.blocking[connection](connection) == (7, postgres_drivers.IDLE)


@pytest.mark.parametrize(
    ("installed", "for_any", "for_django", "schemes"),
    [
        ("pymysql", False, False, [None, None, None]),
        ("asyncpg", True, False, [None, "postgresql+asyncpg", None]),
        ("pg8000", True, False, ["postgresql+pg8000", None, "postgresql+pg8000"]),
        ("psycopg", True, True, ["postgresql+psycopg", "postgresql+psycopg", None]),
    ],
)
def test_each_library_gets_only_a_driver_that_it_can_use(source, installed, for_any, for_django, schemes):
    switchboard.available, importlib.util.find_spec = {switchboard.POSTGRES}, installed.__eq__
    assert variables.has_postgres() == for_any
    assert django_settings._has_postgres("django.db.backends.postgresql") == for_django
    asked = [("postgres", False), ("postgresql", True), ("postgresql+pg8000", False)]
    assert [postgres_models.usable_scheme(scheme, is_async=is_async) for scheme, is_async in asked] == schemes
