"""Makes the tables of SQLAlchemy's models that no migration and no script has made."""

from __future__ import annotations

import contextlib
import importlib
import re
from typing import Any

from ..database import postgres_driver
from . import postgres_catalog, postgres_links, postgres_scripts
from .postgres_wire import Connection, PostgresError, literal

_DRIVERS = {False: ("psycopg2", "psycopg", "pg8000"), True: ("asyncpg", "psycopg")}
_SCHEME = re.compile(r"postgres(?:ql)?(?:\+(\w+?)(?:_async)?)?")
_USUAL_EXTENSIONS = ("btree_gin", "btree_gist", "citext", "hstore", "ltree", "pg_trgm", "pgcrypto", '"uuid-ossp"')
_EXISTS = ("42P07", "42710")
_UNKNOWN_TYPE_OR_FUNCTION = ("42704", "42883")

# Whether a database had no tables once the application had started.
was_empty = False
# Whether any table is only as its model describes it.
has_made_tables = False


def usable_scheme(scheme: str, *, is_async: bool) -> str | None:
    """With a driver that is installed. A made-up address names none."""
    if not (named := _SCHEME.fullmatch(scheme)):
        return None
    found = postgres_driver([named[1]] if named[1] else _DRIVERS[is_async])
    return found and (scheme if named[1] else f"postgresql+{found}")


def make_tables(library: Any, url: Any, schemas: list[Any]) -> list[str]:
    """Gives the assumptions. The application's own engine may need an event loop, so it is not used."""
    global was_empty, has_made_tables
    user = url.username or "postgres"
    with contextlib.closing(postgres_links.connect(user, url.database or user)) as connection:
        was_empty |= not postgres_catalog.has_tables(connection)
        postgres_scripts.fill_if_empty(url.database or user)
        lacking = [[one for one in schema.tables.values() if _lacks(connection, library, one)] for schema in schemas]
        statements = [one for schema, tables in zip(schemas, lacking) for one in _statements(library, schema, tables)]
        failures = [failure for statement in statements if (failure := _run(connection, statement))]
    names = sorted({table.name for tables in lacking for table in tables})
    has_made_tables |= bool(names)
    notes = [f"these tables are made from their models: {', '.join(names)}"] * bool(names)
    return notes + [f"{len(failures)} statements that make them failed, the first with: {one}" for one in failures[:1]]


def _name(library: Any, table: Any) -> str:
    return str(_dialect(library).identifier_preparer.format_table(table))


def _dialect(library: Any) -> Any:
    # With the usual style of parameters, each percent sign would be doubled.
    return importlib.import_module(f"{library.__name__}.dialects.postgresql.base").PGDialect(paramstyle="named")


def _lacks(connection: Connection, library: Any, table: Any) -> bool:
    return connection.rows(f"SELECT to_regclass({literal(_name(library, table))})") == [(None,)]


def _statements(library: Any, schema: Any, tables: list[Any]) -> list[str]:
    """With the types, indexes and triggers that the models bring."""
    statements = [f'CREATE SCHEMA IF NOT EXISTS "{name}"' for name in {table.schema for table in tables} if name]

    def note(statement: Any, *_: Any, **__: Any) -> None:
        statements.append(statement if isinstance(statement, str) else str(statement.compile(dialect=dialect)))

    dialect = _dialect(library)
    if hasattr(library, "create_mock_engine"):
        engine = library.create_mock_engine("postgresql://", note)
    else:
        engine = library.create_engine("postgresql://", strategy="mock", executor=note)
    try:
        schema.create_all(engine, tables, checkfirst=False) if tables else None
    except library.exc.SQLAlchemyError:
        # A key that refers to a model which was never imported stops the whole, so each is tried alone.
        for table in tables:
            with contextlib.suppress(library.exc.SQLAlchemyError):
                table.create(engine, checkfirst=False)
    return statements


def _run(connection: Connection, statement: str, *, has_extensions: bool = False) -> str | None:
    try:
        connection.run(statement)
    except PostgresError as error:
        if error.code in _UNKNOWN_TYPE_OR_FUNCTION and not has_extensions:
            made = [f"CREATE EXTENSION IF NOT EXISTS {name}" for name in _USUAL_EXTENSIONS]
            return _run(connection, ";".join([*made, statement]), has_extensions=True)
        return None if error.code in _EXISTS else str(error)
    return None
