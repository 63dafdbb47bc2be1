"""Makes the databases of Django's tests from the deployed ones, and puts them back between classes of tests."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Callable
from typing import Any

from ..core.errors import describe
from ..hooks.imports import after_import
from ..services.servers import postgres_database
from ..services.sqlite_state import tables
from .requests import RequestRecorder

# The aliases whose database on PostgreSQL has begun as a copy.
_copied: set[str] = set()


def spare_migrations(recorder: RequestRecorder, migrated: str | None) -> None:
    """A test's database starts as a copy of the deployed one, since migrating can take minutes."""

    def patch(module: Any) -> None:
        migrate = module.Command.handle

        def handle(command: Any, *args: Any, **options: Any) -> Any:
            from django.db import connections

            database = connections[options["database"]]
            is_copy = _copy_file(migrated, database) if database.vendor == "sqlite" else database.alias in _copied
            try:
                migrate(command, *args, **options)
            except Exception as error:
                if not is_copy:
                    raise
                recorder.enter("problem", f"the tests' database was made anew, after {describe(error)}")
                _empty(database)
                migrate(command, *args, **options)
            _copied.discard(database.alias)
            recorder.note_baseline()

        module.Command.handle = handle

    after_import("django.core.management.commands.migrate", patch)
    after_import("django.db.backends.postgresql.creation", _create_from_template)


def _create_from_template(module: Any) -> None:
    create = module.DatabaseCreation._execute_create_test_db

    def create_copy(creation: Any, cursor: Any, parameters: dict[str, str], *args: Any, **options: Any) -> None:
        database = creation.connection
        # A template may have no other session.
        database.close()
        template = database.ops.quote_name(database.settings_dict["NAME"])
        try:
            cursor.execute(f"CREATE DATABASE {parameters['dbname']} TEMPLATE {template}")
        except Exception:
            # The tests' settings name no deployed database, or theirs is there already. Django deals with either.
            create(creation, cursor, parameters, *args, **options)
        else:
            _copied.add(database.alias)

    module.DatabaseCreation._execute_create_test_db = create_copy


def _copy_file(migrated: str | None, database: Any) -> bool:
    database.ensure_connection()
    if not migrated or database.alias != "default" or tables(database.connection):
        return False
    _copy(migrated, database.connection)
    return True


def _copy(path: str, into: sqlite3.Connection) -> None:
    with contextlib.closing(sqlite3.Connection(path)) as source:
        source.backup(into)


def _empty(database: Any) -> None:
    if database.vendor == "sqlite":
        _copy(":memory:", database.connection)
        return
    database.close()
    with database.cursor() as cursor:
        cursor.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")


def saved(database: Any) -> Callable[[], object]:
    """Gives what brings back the rows that it has now."""
    if database.vendor not in ("sqlite", "postgresql"):
        return lambda: None
    database.ensure_connection()
    if database.vendor == "postgresql":
        return postgres_database.Database(database.settings_dict["NAME"]).restore
    copy = sqlite3.Connection(":memory:")
    database.connection.backup(copy)

    def restore() -> None:
        database.ensure_connection()
        database.connection.rollback()
        copy.backup(database.connection)

    return restore
