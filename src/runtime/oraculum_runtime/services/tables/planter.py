"""Gets one made-up row past a table's constraints, with the parents that it cannot do without."""

from __future__ import annotations

import re
import secrets

from ...core.markers import HARMLESS
from . import samples
from .base import Database, DatabaseError
from .schema import Link, Row, Table, is_password

# Whose rows are not ours.
STRANGER = "stranger"
# A row there would be read by the application itself, and no row needs it for its own sake.
_NEVER_MADE = re.compile(r"^(django|alembic)_|migration|setting|config")
_MAX_TAKEN_VALUES = 20


class Planter:
    def __init__(self, database: Database, word: str = HARMLESS) -> None:
        self._database, self._word = database, word
        self._enforces_links = database.enforces_links
        # By table, the row that was made only because another needs a parent.
        self.bare: dict[str, Row] = {}

    def plant(self, table: Table, given: Row) -> None:
        """Other columns get samples."""
        rows = self._gathered(table, given, self._word, {})
        self._insert(rows, given)
        self.bare.update((one.name, row) for one, row in rows[:-1])

    def _gathered(self, table: Table, given: Row, word: str, children: dict[str, Row]) -> list[tuple[Table, Row]]:
        """The row, after the parents that must come with it. `children` are the rows that wait for this one."""
        row = samples.row(table, word) | given
        if table.number and table.number not in row:
            # A sequence would move on with each attempt that fails, and requests look for row 1.
            row[table.number] = (self._database.last_number(table) or 0) + 1
        self._make_unique(table, row, given)
        rows: list[tuple[Table, Row]] = []
        for links in table.foreign_keys if self._enforces_links else ():
            # A bare row has nothing to do with any that is there.
            if children or not self._has_parent(links, row):
                waiting = {**{one.name: made for one, made in rows}, **children, table.name: row}
                rows += self._give_parent(table, links, row, waiting, is_bare=bool(children))
        return [*rows, (table, row)]

    def _has_parent(self, links: list[Link], row: Row) -> bool:
        # One that is not in the row has a default, which is the application's own choice.
        if any(link.column not in row for link in links):
            return True
        parent = self._database.tables[links[0].parent]
        return bool(self._database.find(parent, {link.parent_column: row[link.column] for link in links}))

    def _give_parent(
        self, table: Table, links: list[Link], row: Row, waiting: dict[str, Row], *, is_bare: bool
    ) -> list[tuple[Table, Row]]:
        parent, rows = self._database.tables[links[0].parent], []
        optional = [link.column for link in links if not table.columns[link.column].is_required]
        # A row with no owner may count as everybody's.
        if optional and (is_bare or parent is table or not parent.holds_accounts):
            row.update(dict.fromkeys(optional))
            return []
        found = self.bare.get(parent.name) or waiting.get(parent.name)
        if found is None:
            if parent.is_named(_NEVER_MADE):
                raise DatabaseError(f"it needs a row in {parent.name}")
            rows = self._gathered(parent, self._bare_values(parent, links), STRANGER, waiting)
            found = rows[-1][1]
        row.update({link.column: found.get(link.parent_column) for link in links})
        return rows

    def _bare_values(self, table: Table, links: list[Link]) -> Row:
        """Nobody can sign in with such a row, and it gives no rights."""
        texts = (one for one in table.columns.values() if one.takes_text and is_password(one.name))
        values = samples.least_numbers(table) | {one.name: secrets.token_hex(16)[: one.length] for one in texts}
        # What is referred to must be known before it is stored, and so cannot be left to a default.
        wanted = [table.columns[link.parent_column] for link in links if link.parent_column != table.number]
        keys = {one.name: samples.value(one, STRANGER) for one in wanted}
        self._make_unique(table, keys, {})
        return values | keys

    def _make_unique(self, table: Table, row: Row, given: Row) -> None:
        for names in (names for names in table.unique if all(row.get(name) is not None for name in names)):
            linked = {link.column for link in table.links}
            free = {name: row[name] for name in names if name not in given and name not in linked}
            for step in range(1, _MAX_TAKEN_VALUES) if free else ():
                if not self._database.find(table, {name: row[name] for name in names}):
                    break
                row.update({name: samples.following(table.columns[name], one, step) for name, one in free.items()})

    def _insert(self, rows: list[tuple[Table, Row]], given: Row) -> None:
        try:
            self._database.insert(*rows)
        except DatabaseError:
            *parents, (table, row) = rows
            self._database.insert(
                *((one, _plainer(one, made, {})) for one, made in parents), (table, _plainer(table, row, given))
            )


def _plainer(table: Table, row: Row, given: Row) -> Row:
    """For a table with checks. Most pass a null, and the commonest of the rest asks for an address."""
    fixed = {*given, *table.key, *(link.column for link in table.links)}
    needed = fixed.union(*table.unique, (name for name, one in table.columns.items() if one.is_required))
    plainer = {name: value for name, value in row.items() if name in needed}
    addresses = (name for name in plainer.keys() - fixed if name.lower().endswith("mail"))
    return plainer | {name: f"{row[name]}@mail.invalid" for name in addresses if table.columns[name].takes_text}
