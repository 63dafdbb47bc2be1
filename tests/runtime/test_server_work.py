"""What the runtime does around the private servers, and how often."""

from types import SimpleNamespace

from oraculum_runtime.hooks import statements
from oraculum_runtime.services import storage
from oraculum_runtime.services.servers import postgres_drivers, switchboard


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
