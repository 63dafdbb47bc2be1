"""Applies a Django project's migrations, skipping those that fail, as many do on the SQLite stand-in."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

from ..core import workspace
from ..core.errors import describe
from ..hooks import state
from . import column_limits, django_settings, files, server_checks

# In scratch, since the project's own `migrate` runs in another process.
SKIPPED_FILE = "tmp/skipped-migrations"
_MAX_NAMED = 3

assumptions: list[str] = []
is_migrated = False


def ignore_historical_models(signals: Any) -> None:
    """Migrations make thousands of model classes. Connecting a receiver to each would take minutes."""
    connect = signals.ModelSignal.connect

    def connect_unless_historical(signal: Any, receiver: Any, sender: Any = None, *args: Any, **kwargs: Any) -> None:
        if getattr(sender, "__module__", None) != "__fake__":
            connect(signal, receiver, sender, *args, **kwargs)

    signals.ModelSignal.connect = connect_unless_historical


def note_statements(utils: Any) -> None:
    execute = utils.CursorWrapper.execute

    def noting(cursor: Any, sql: Any, params: Any = None) -> Any:
        if state.is_in_call and (
            cursor.db.alias in django_settings.replaced or _has_skipped_on_server(cursor.db.vendor)
        ):
            server_checks.note_statement(str(sql), params)
        return execute(cursor, sql, params)

    utils.CursorWrapper.execute = noting


@functools.cache
def _has_skipped_on_server(vendor: str) -> bool:
    with files.unobserved():
        return vendor != "sqlite" and Path(workspace.scratch, SKIPPED_FILE).exists()


def allow_arrays(fields: Any) -> None:
    """So that their tables can be made. A query on such a column still fails."""
    own = fields.ArrayField.db_type
    fields.ArrayField.db_type = lambda field, connection: (
        "text" if connection.vendor == "sqlite" else own(field, connection)
    )


def skip_failed_migrations(executor: Any) -> None:
    apply = executor.MigrationExecutor.apply_migration

    def apply_migration(self: Any, models: Any, migration: Any, **options: Any) -> Any:
        # A migration that fails may have changed the models in part.
        is_for_server = django_settings.replaced or self.connection.vendor != "sqlite"
        before = models.clone() if is_for_server else models
        try:
            return apply(self, models, migration, **options)
        except Exception as error:
            with Path(workspace.scratch, SKIPPED_FILE).open("a") as skipped:
                print(
                    f"{migration.app_label}.{migration.name} ({' '.join(describe(error).split())[:80]})", file=skipped
                )
            # An index that fails leaves the transaction open, and Django would then never connect again.
            self.connection.in_atomic_block = False
            self.connection.close()
            self.recorder.record_applied(migration.app_label, migration.name)
            return migration.mutate_state(before, preserve=False)

    executor.MigrationExecutor.apply_migration = apply_migration


def migrate() -> None:
    global is_migrated
    if is_migrated:
        return
    is_migrated = True
    from django.core.management import call_command
    from django.db import connections

    quietly = {"run_syncdb": True, "verbosity": 0, "interactive": False, "skip_checks": True}
    for alias in (alias for alias in connections if "dummy" not in connections[alias].settings_dict["ENGINE"]):
        try:
            call_command("migrate", database=alias, **quietly)
        except Exception as error:
            assumptions.append(f"migrating the `{alias}` database failed with {describe(error)}")
        if _fit_tables_to_models(connections[alias]):
            _announce_tables(alias)
    connections.close_all()
    where = "SQLite" if connections["default"].vendor == "sqlite" else "this server"
    listed = Path(workspace.scratch, SKIPPED_FILE)
    if skipped := listed.exists() and listed.read_text().splitlines():
        more = f" and {len(skipped) - _MAX_NAMED} more" if skipped[_MAX_NAMED:] else ""
        assumptions.append(
            f"these migrations fail on {where}, and were left out: {', '.join(skipped[:_MAX_NAMED])}{more}"
        )
    for alias in django_settings.replaced:
        column_limits.enforce(connections[alias].settings_dict["NAME"])


def _announce_tables(alias: str) -> None:
    """Content types and permissions are made on this signal, and `migrate` sent it only for the models that it knew."""
    from django.apps import apps
    from django.core.management.sql import emit_post_migrate_signal

    try:
        emit_post_migrate_signal(0, False, alias, apps=apps, plan=[])
    except Exception as error:
        assumptions.append(f"what follows the migrations failed with {describe(error)}")


def _fit_tables_to_models(connection: Any) -> bool:
    """Makes the tables that no migration has made or finished. Says whether there were any."""
    from django.apps import apps
    from django.db import router

    failed, made, deferred = [], [], list[Any]()
    for model in apps.get_models(include_auto_created=True):
        options = model._meta
        if options.proxy or not options.managed or not router.allow_migrate_model(connection.alias, model):
            continue
        table = connection.ops.quote_name(options.db_table)
        if _columns_of(connection, table) >= {field.column for field in options.local_concrete_fields}:
            continue
        try:
            with connection.schema_editor() as editor:
                editor.execute(f"DROP TABLE IF EXISTS {table}{'' if connection.vendor == 'sqlite' else ' CASCADE'}")
                editor.execute(*_table_of(editor, model))
                if connection.vendor != "sqlite":
                    # A key may refer to a table that comes later.
                    deferred, editor.deferred_sql = [*deferred, *editor.deferred_sql], []
            made.append(model)
        except Exception:
            failed.append(options.db_table)
    if failed:
        assumptions.append(f"{connection.display_name} cannot make these tables: {', '.join(failed)}")
    if made and connection.vendor != "sqlite":
        names = ", ".join(model._meta.db_table for model in made)
        assumptions.append(f"these tables are made from their models: {names}")
        _add_constraints(connection, deferred)
    return bool(made)


def _add_constraints(connection: Any, statements: list[Any]) -> None:
    for statement in statements:
        try:
            with connection.schema_editor() as editor:
                editor.execute(statement, None)
        except Exception as error:
            assumptions.append(f"a constraint of those tables is left out, since it fails with {describe(error)}")


def _columns_of(connection: Any, table: str) -> set[str]:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            return {row[1] for row in cursor.execute(f"PRAGMA table_info({table})").fetchall()}
        cursor.execute("SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(%s)", [table])
        return {name for (name,) in cursor.fetchall()}


def _table_of(editor: Any, model: Any) -> tuple[str, Any]:
    """Without its indexes, which are what most often needs the real server."""
    if not hasattr(editor, "table_sql"):
        editor.create_model(model)
        return "SELECT 1", None
    statement, parameters = editor.table_sql(model)
    return statement, parameters or None
