"""Saves and restores one database. The target's commits are real, and triggers say which tables to put back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.markers import count_ours, has_word
from . import postgres_catalog, postgres_links, switchboard
from .postgres_wire import Answer, Connection, PostgresError

# In `oraculum_state.written`, in place of a table.
_SCHEMA = 0
_NOTES = "oraculum_state.written"
_LOCKED = "55P03"
# Deleted rows slow every scan down until they are vacuumed.
_MAX_DEAD_ROWS = 1500
_HOLDERS = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in transaction%'"


class Rows(NamedTuple):
    columns: str
    # As COPY writes them, a line for each.
    lines: bytes


@dataclass
class Saved:
    """A table that two of these have alike is held once."""

    tables: dict[int, Rows] = field(default_factory=dict)
    # The arguments with which `setval` puts each back.
    sequences: dict[int, str] = field(default_factory=dict)


@dataclass
class _Changes:
    # For a table that has only gained rows, the transactions that added them. Otherwise None.
    tables: dict[int, set[str] | None] = field(default_factory=dict)
    sequences: set[int] = field(default_factory=set)
    transactions: set[str] = field(default_factory=set)
    is_of_schema: bool = False


class Database:
    def __init__(self, name: str) -> None:
        self.name, self.schema_version = name, 0
        self._dead_rows: Counter[str] = Counter()
        # The transactions whose changes of schema the catalog has.
        self._followed: set[str] = set()
        self.catalog = postgres_catalog.read(self.keeper)
        self._run(["DELETE FROM oraculum_state.written", "DELETE FROM oraculum_state.touched"])
        self.saved = self._dump(Saved(), self.catalog.tables, self.catalog.sequences)
        # What each table stands for in a snapshot from before it was made.
        self.first = Saved(dict(self.saved.tables), dict(self.saved.sequences))
        self._last_values = self._expected_values()

    @property
    def keeper(self) -> Connection:
        return postgres_links.link(postgres_links.KEEPER, self.name)

    def snapshot(self) -> Saved:
        changes = self._changes()
        if changes.transactions or changes.sequences:
            every = changes.is_of_schema
            changes = self._changes() if every else changes
            tables = list(self.catalog.tables if every else changes.tables)
            touched = (
                f"INSERT INTO oraculum_state.touched SELECT unnest('{_array(tables)}'::oid[]) ON CONFLICT DO NOTHING"
            )
            self.saved = self._dump(self.saved, tables, self.catalog.sequences if every else changes.sequences)
            self._run([touched, *self._forgetting(changes)])
            self._last_values = self._expected_values()
        return self.saved

    def restore(self) -> bool:
        changes = self._changes()
        self._put_back(changes)
        return bool(changes.tables or changes.is_of_schema)

    def load(self, saved: Saved | None) -> None:
        changes, now = self._changes(), self.saved
        self.saved = saved or self.first
        if self.saved is not now:
            changes.tables.update({one: None for one in self.catalog.tables if self._rows(one, now) != self._rows(one)})
            changes.sequences.update(one for one in self.catalog.sequences if self._value(one, now) != self._value(one))
            self._last_values = self._expected_values()
        self._put_back(changes)

    def undo_worker(self) -> bool:
        """Undoes what another process did, whatever its own snapshots were. False if it changed the schema."""
        noted = "SELECT relation FROM oraculum_state.touched UNION SELECT relation FROM oraculum_state.written"
        touched = {int(str(one)) for (one,) in self.keeper.rows(noted)}
        if not touched <= self.catalog.tables.keys():
            return False
        changes = self._changes()
        changes.tables = {one: None for table in touched for one in self.catalog.family(table)}
        self._put_back(changes)
        self._run(["DELETE FROM oraculum_state.touched"] * bool(touched))
        return True

    def growth(self) -> dict[str, int]:
        """The tables whose number of rows differs from the snapshot's."""
        tables = {one: self.catalog.tables[one] for one in self._changes().tables}
        sizes = self._run([f"SELECT count(*) FROM ONLY {table.written}" for table in tables.values()]).rows
        gains = (int(str(size)) - self._rows(one).lines.count(b"\n") for one, (size,) in zip(tables, sizes))
        return {table.name: gain for table, gain in zip(tables.values(), gains) if gain}

    def _rows(self, table: int, saved: Saved | None = None) -> Rows:
        return (saved or self.saved).tables.get(table) or self.first.tables.get(table) or Rows("", b"")

    def _value(self, sequence: int, saved: Saved | None = None) -> str:
        return (saved or self.saved).sequences.get(sequence) or self.first.sequences[sequence]

    def _expected_values(self) -> str:
        """A sequence that has given no number yet has no last value."""
        values = (self._value(one).partition(", ") for one in self.catalog.sequences)
        return ",".join(number if is_called == "true" else "" for number, _, is_called in values)

    def _changes(self) -> _Changes:
        changes = _Changes()
        notes = self.keeper.rows("SELECT DISTINCT relation, is_insert, xmin::text FROM oraculum_state.written")
        written = [(int(str(relation)), is_insert == "t", str(by)) for relation, is_insert, by in notes]
        of_schema = {transaction for relation, _, transaction in written if relation not in self.catalog.tables}
        changes.is_of_schema = bool(of_schema)
        if not of_schema <= self._followed:
            self._follow_schema()
        self._followed = of_schema
        for relation, is_insert, transaction in written:
            changes.transactions.add(transaction)
            for table in self.catalog.family(relation) if relation in self.catalog.tables else ():
                added = changes.tables.get(table, set())
                changes.tables[table] = {*added, transaction} if is_insert and added is not None else None
        changes.sequences = self._moved_sequences()
        return changes

    def _moved_sequences(self) -> set[int]:
        """A sequence moves even in a transaction that is rolled back."""
        if not self.catalog.sequences:
            return set()
        each = f"SELECT pg_sequence_last_value(one) FROM unnest('{_array(self.catalog.sequences)}'::oid[]) one"
        ((now,),) = self.keeper.rows(f"SELECT array_to_string(ARRAY({each}), ',', '')")
        values = zip(self.catalog.sequences, str(now).split(","), self._last_values.split(","))
        return set() if now == self._last_values else {one for one, last, expected in values if last != expected}

    def _follow_schema(self) -> None:
        """The application may make its tables only once, so new ones stay, without the rows that hold our words."""
        self.schema_version += 1
        self.catalog = postgres_catalog.read(self.keeper)
        tables = [one for one in self.catalog.tables if one not in self.first.tables]
        found = self._dump(Saved(), tables, [one for one in self.catalog.sequences if one not in self.first.sequences])
        for table, (columns, lines) in found.tables.items():
            kept = (line for line in lines.splitlines(keepends=True) if not count_ours(line.decode("latin-1")))
            self.first.tables[table] = Rows(columns, b"".join(kept))
        self.first.sequences.update(found.sequences)
        self._last_values = self._expected_values()
        # A note for each new table, which its trigger came too late for.
        noted = f"INSERT INTO oraculum_state.written SELECT unnest('{_array(tables)}'::oid[]), false"
        self._run([noted, f"INSERT INTO oraculum_state.touched VALUES ({_SCHEMA}) ON CONFLICT DO NOTHING"])

    def _dump(self, base: Saved, tables: Iterable[int], sequences: Iterable[int]) -> Saved:
        wanted = {one: self.catalog.tables[one] for one in tables if self.catalog.tables[one].columns}
        copies = [f"COPY {table.written} ({table.columns}) TO STDOUT" for table in wanted.values()]
        numbers = list(sequences)
        values = [f"SELECT last_value || ', ' || is_called FROM {self.catalog.sequences[one]}" for one in numbers]
        answer = self._run([*copies, *values])
        rows = {one: Rows(table.columns, lines) for (one, table), lines in zip(wanted.items(), answer.copies)}
        read = {one: str(value) for one, (value,) in zip(numbers, answer.rows)}
        return Saved({**base.tables, **rows}, {**base.sequences, **read})

    def _put_back(self, changes: _Changes) -> None:
        if changes.is_of_schema:
            self._drop_tables_of_ours()
            changes = self._changes()
        emptying, filling, data, worn = self._forgetting(changes), [], [], []
        for number, added in changes.tables.items():
            table, (columns, lines) = self.catalog.tables[number].written, self._rows(number)
            self._dead_rows[table] += 3 + (0 if added else lines.count(b"\n"))
            is_worn = self._dead_rows[table] > _MAX_DEAD_ROWS + lines.count(b"\n")
            if added and not is_worn:
                emptying.append(f"DELETE FROM ONLY {table} WHERE xmin = ANY('{_array(added)}'::xid[])")
                continue
            worn += [table] * is_worn
            emptying.append(f"DELETE FROM ONLY {table}")
            filling += [f"COPY {table} ({columns}) FROM STDIN"] * bool(lines)
            data += [lines] * bool(lines)
        filling += [f"SELECT setval({one}, {self._value(one)})" for one in changes.sequences]
        self._dead_rows[_NOTES] += 3 * len(changes.tables)
        worn += [_NOTES] * (self._dead_rows[_NOTES] > _MAX_DEAD_ROWS)
        if not worn:
            self._run([*emptying, *filling], data)
            return
        # While they are empty, so that their rows come back in the same order. Until then they count as written.
        numbers = _array(changes.tables)
        self._run([*emptying, f"INSERT INTO oraculum_state.written SELECT unnest('{numbers}'::oid[]), false"])
        self._run([f"VACUUM oraculum_state.touched, {', '.join(worn)}"])
        self._run([*filling, f"DELETE FROM oraculum_state.written WHERE relation = ANY('{numbers}')"], data)
        self._dead_rows.subtract({table: self._dead_rows[table] for table in worn})

    def _drop_tables_of_ours(self) -> None:
        """A table that is named after an input would make the next call with that input fail."""
        tables = self.catalog.tables.items()
        ours = [table.written for one, table in tables if has_word(table.name) and one not in self.saved.tables]
        self._run([f"DROP TABLE IF EXISTS {table} CASCADE" for table in ours])
        if ours:
            # No trigger notes what the keeper does.
            self._followed = set()

    def _forgetting(self, changes: _Changes) -> list[str]:
        forget = f"DELETE FROM oraculum_state.written WHERE xmin = ANY('{_array(changes.transactions)}'::xid[])"
        return [forget] * bool(changes.transactions)

    def _run(self, statements: list[str], data: Iterable[bytes] = ()) -> Answer:
        if not statements:
            return Answer()
        try:
            return self.keeper.run(";".join(statements), data)
        except PostgresError as error:
            if error.code != _LOCKED:
                raise
        # A transaction that the application has left open.
        for (backend,) in self.keeper.rows(_HOLDERS):
            switchboard.ask(f"terminate {backend}")
        return self.keeper.run(";".join(["SET LOCAL lock_timeout = '2s'", *statements]), data)


def _array(members: Iterable[object]) -> str:
    return "{" + ",".join(map(str, members)) + "}"
