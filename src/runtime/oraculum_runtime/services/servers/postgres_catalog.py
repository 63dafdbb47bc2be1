"""The tables and sequences of one database, each table with the trigger that notes a write to it."""

from __future__ import annotations

from dataclasses import dataclass, field

from .postgres_wire import Connection

_OF_THE_APPLICATION = """
    c.relpersistence <> 't' AND n.nspname NOT IN ('oraculum_state', 'information_schema', 'pg_catalog')
    AND pg_has_role(c.relowner, 'USAGE')
"""
_RELATIONS = f"""
    SELECT c.oid, c.relkind, format('%I.%I', n.nspname, c.relname),
        CASE n.nspname WHEN 'public' THEN c.relname::text ELSE n.nspname || '.' || c.relname END,
        (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
            WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''),
        EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = 'oraculum_write' AND tgenabled = 'O'),
        c.relrowsecurity AND NOT c.relforcerowsecurity
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'S') AND {_OF_THE_APPLICATION} ORDER BY c.oid
"""
_TRIGGER = """
    DROP TRIGGER IF EXISTS oraculum_write ON {0};
    CREATE TRIGGER oraculum_write BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON {0}
    FOR EACH STATEMENT EXECUTE FUNCTION oraculum_state.note_write()
"""


@dataclass
class Table:
    # Bare in the schema `public`.
    name: str
    # As a statement names it.
    written: str
    # Those that can be set. Blank for a table that holds no rows of its own.
    columns: str
    # Its partitions, and the tables that inherit from it. A statement on it fires none of their triggers.
    children: list[int] = field(default_factory=list)


@dataclass
class Catalog:
    tables: dict[int, Table] = field(default_factory=dict)
    # As a statement names each.
    sequences: dict[int, str] = field(default_factory=dict)
    # The tables whose policies do not bind their owner.
    with_policies: list[str] = field(default_factory=list)

    def family(self, table: int) -> list[int]:
        return [table, *(one for child in self.tables[table].children for one in self.family(child))]


def read(keeper: Connection) -> Catalog:
    catalog, triggers = Catalog(), []
    for number, kind, written, name, columns, has_trigger, has_policies in keeper.rows(_RELATIONS):
        if kind == "S":
            catalog.sequences[int(str(number))] = str(written)
            continue
        catalog.tables[int(str(number))] = Table(str(name), str(written), (columns or "") if kind == "r" else "")
        catalog.with_policies += [str(name)] * (has_policies == "t")
        triggers += [_TRIGGER.format(written)] * (has_trigger != "t")
    for pair in keeper.rows(";".join([*triggers, "SELECT inhparent, inhrelid FROM pg_inherits"])):
        parent, child = (int(str(one)) for one in pair)
        if parent in catalog.tables and child in catalog.tables:
            catalog.tables[parent].children.append(child)
    return catalog


def has_tables(keeper: Connection) -> bool:
    listed = "SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p')"
    return bool(keeper.rows(f"{listed} AND {_OF_THE_APPLICATION} LIMIT 1"))
