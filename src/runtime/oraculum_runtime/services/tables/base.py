"""What the runtime asks of a database."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from typing import Any

from ..sql_names import quoted
from .schema import Column, Row, Table


class DatabaseError(Exception):
    """The database refused a statement."""


class Database(ABC):
    """Made for one piece of work, since it reads its schema only once. Any method may raise `DatabaseError`."""

    # What tells rows apart in any table, roughly in the order in which they were added.
    _ROW_ID: str
    tables: dict[str, Table]

    @property
    @abstractmethod
    def enforces_links(self) -> bool:
        """Whether a row is refused if its parent is missing."""

    @abstractmethod
    def writing(self) -> contextlib.AbstractContextManager[None]:
        """Goes round `insert` and `update_first`. What they wrote is committed by its end."""

    @abstractmethod
    def insert(self, *rows: tuple[Table, Row]) -> None:
        """All or none, so they may refer to each other. The application's next row gets a higher number."""

    @abstractmethod
    def find(self, table: Table, values: Row) -> Row | None:
        """A row with these values, of which there is at least one."""

    @abstractmethod
    def sql_name(self, name: str) -> str | None:
        """Of a table or a view. None if it is known that there is none."""

    @abstractmethod
    def _run(self, statement: str) -> list[Any]: ...

    @abstractmethod
    def _literal(self, column: Column, value: Any) -> str: ...

    @abstractmethod
    def _select(self, table: Table, clauses: str) -> list[Row]: ...

    def is_empty(self, name: str) -> bool:
        """False for what this database does not have, or cannot read."""
        with contextlib.suppress(DatabaseError):
            if sql_name := self.sql_name(name):
                return not self._run(f"SELECT 1 FROM {sql_name} LIMIT 1")
        return False

    def newest(self, table: Table, count: int = 1) -> list[Row]:
        """The newest last."""
        return self._select(table, f"ORDER BY {self._age(table)} DESC LIMIT {count}")[::-1]

    def last_number(self, table: Table) -> int | None:
        numbers = (row[table.number] for row in self.newest(table)) if table.number else ()
        return next((number for number in numbers if isinstance(number, int)), None)

    def update_first(self, table: Table, values: Row) -> bool:
        """Says whether it has a row."""
        if self.is_empty(table.name):
            return False
        changes = ", ".join(
            f"{quoted(name)} = {self._literal(table.columns[name], value)}" for name, value in values.items()
        )
        first = f"SELECT {self._ROW_ID} FROM {table.sql_name} ORDER BY {self._age(table)} LIMIT 1"
        self._run(f"UPDATE {table.sql_name} SET {changes} WHERE {self._ROW_ID} = ({first})")
        return True

    def _age(self, table: Table) -> str:
        return quoted(table.number) if table.number else self._ROW_ID

    def _insertion(self, table: Table, row: Row, option: str = "") -> str:
        values = {
            quoted(name): self._literal(table.columns[name], value)
            for name, value in row.items()
            if not table.columns[name].is_generated
        }
        content = f"({', '.join(values)}) {option} VALUES ({', '.join(values.values())})"
        return f"INSERT INTO {table.sql_name} {content if values else 'DEFAULT VALUES'}"
