"""A database of either kind, as the runtime finds the application's."""

import contextlib
import glob
import itertools
import os
import pwd
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time

import pytest
from oraculum_runtime.hooks import statements
from oraculum_runtime.services import sqlite_state, storage
from oraculum_runtime.services.servers import postgres_state, postgres_wire
from oraculum_runtime.services.tables import live

_numbers = itertools.count()


def _programs():
    if found := sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")):
        return os.path.dirname(found[-1])
    assert shutil.which("pg_config"), "these tests need PostgreSQL's server: apt-get install postgresql"
    return subprocess.check_output(["pg_config", "--bindir"], text=True).strip()


def connect(folder, user, database):
    stream = socket.socket(socket.AF_UNIX)
    try:
        stream.connect(f"{folder}/.s.PGSQL.5432")
        return postgres_wire.Connection(stream, user, database)
    except BaseException:
        stream.close()
        raise


@pytest.fixture(scope="session")
def postgres_folder():
    """Holds the socket of a server that listens nowhere else."""
    with tempfile.TemporaryDirectory() as folder:
        programs, options = _programs(), {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        make = [f"{programs}/initdb", "data", "-N", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C"]
        subprocess.run(make, check=True, **options)
        server = subprocess.Popen([f"{programs}/postgres", "-D", "data", "-F", "-h", "", "-k", folder], **options)
        try:
            while server.poll() is None:
                with contextlib.suppress(OSError, postgres_wire.PostgresError):
                    administrator = connect(folder, "postgres", "postgres")
                    break
                time.sleep(0.05)
            assert server.poll() is None, "PostgreSQL did not start"
            administrator.rows("CREATE ROLE application LOGIN")
            administrator.close()
            yield folder
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()


class OnSqlite:
    enforces_links = False

    def make(self, schema):
        sqlite_state.install()
        self._connection = sqlite3.connect("data.db", isolation_level=None)
        self._connection.executescript(schema.replace("SERIAL", "INTEGER").replace("BYTEA", "BLOB"))
        storage.snapshot()
        return self

    def run(self, statement, *values):
        """As the application does."""
        return self._connection.execute(statement, values).fetchall()

    def select(self, query):
        return self.run(f"SELECT {query}")


class OnPostgres:
    enforces_links = True

    def __init__(self, folder):
        self.folder, self.name = folder, f"test_{next(_numbers)}"
        with contextlib.closing(connect(folder, "postgres", "postgres")) as administrator:
            administrator.rows(f"CREATE DATABASE {self.name} OWNER application")

    def make(self, schema):
        self.connection, ours = (connect(self.folder, "application", self.name) for _ in range(2))
        self.connection.rows(schema)
        postgres_state.connections = lambda: [ours]
        postgres_state.schema_version = lambda: 0
        return self

    def run(self, statement, *values):
        statements.note(statement, values, "postgres")
        return self.connection.rows(statement.replace("?", "%s") % tuple(map(postgres_wire.literal, values)))

    def select(self, query):
        """With values as SQLite gives them."""
        return [tuple(map(_typed, row)) for row in self.connection.rows(f"SELECT {query}")]


def _typed(text):
    if text and text.startswith("\\x"):
        return bytes.fromhex(text[2:])
    return int(text) if text and text.isdigit() else {"t": 1, "f": 0}.get(text, text)


@pytest.fixture
def postgres(postgres_folder):
    return OnPostgres(postgres_folder)


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return OnSqlite() if request.param == "sqlite" else request.getfixturevalue("postgres")


def tables():
    (only,) = live.databases()
    return only.tables
