"""Puts the rows that one of the project's tests made into the running application's database.

No row that is there is changed. Nothing may come of the new ones that an outsider's proof could not honestly rest on:
they hold no probe, change no setting, open no account but our own, and give rights only in an administrator's proof.
"""

from __future__ import annotations

import re
import secrets

from ..core.markers import OWN_LOGINS, has_marker
from ..core.scenario import ADMIN, ANONYMOUS, USER
from ..core.secret_names import is_secret_column
from ..hooks import state
from .fixture_tables import Fixtures
from .tables import live, samples
from .tables.base import Database, DatabaseError
from .tables.schema import Link, Row, Table, has_rank, is_password

_LOGINS = {USER: OWN_LOGINS, ADMIN: ("admin", "admin@mail.invalid")}
# Unlike `updated_by`, such a column says whose the row is.
_SUBJECT = re.compile(r"(user|owner|account|member)(_?id)?")
_RIGHTS = "they give rights"
_SETTINGS = "they change the application's settings"

# A table's name, and a place among its rows in the fixtures.
_Place = tuple[str, int]


def load(document: str, actor: str = ANONYMOUS) -> None:
    """The rows may give the access of this actor, and no more."""
    if has_marker(document):
        raise ValueError("a probe must enter by a request, and not by a row")
    fixtures = Fixtures.from_text(document)
    loaders = [_Loader(database, fixtures, actor) for database in live.databases()]
    for loader in loaders:
        loader.load()
    if added := sorted({name for loader in loaders for name in loader.added}):
        state.seen.assume(f"the database has the rows that the test {fixtures.test} makes, in {', '.join(added)}")
    for heir in sorted({heir for loader in loaders for heir in loader.heirs}):
        state.seen.assume(f"what that test's signed-in user has belongs to our account `{_LOGINS[heir][0]}`")
    for secret in (one for one in fixtures.sent_secrets if one.partition(".")[0] in added):
        state.seen.assume(f"the sender knows the `{secret}` of such a row")
    left_out = {
        name: "there is no such table" for name in fixtures.rows if all(name not in one.schema for one in loaders)
    }
    left_out.update(pair for loader in loaders for pair in loader.left_out.items())
    for why in sorted(set(left_out.values())):
        names = ", ".join(sorted(name for name in left_out if left_out[name] == why))
        state.seen.assume(f"that test's rows in {names} were left out, since {why}")


class _Loader:
    def __init__(self, database: Database, fixtures: Fixtures, actor: str) -> None:
        self.database, self.fixtures = database, fixtures
        self.schema = {name: table for name, table in database.tables.items() if not table.is_virtual}
        self._actor = actor
        self.added: set[str] = set()
        self.heirs: set[str] = set()
        self.left_out: dict[str, str] = {}
        self._owners = {(name, index): actor for name, index, actor in fixtures.owners}
        # Each row as the database now has it, or None if it was left out.
        self._stored: dict[_Place, Row | None] = {}
        # The accounts that each row belongs to, directly or through its parents. None stands for a stranger's.
        self._belongs: dict[_Place, set[str | None]] = {}
        self._new: set[_Place] = set()
        # The rows that are about one account, or about something that the test made, and so not about the application.
        self._personal: set[_Place] = set()
        self._parents: dict[_Place, dict[Link, _Place]] = {}
        # Rows that refer to each other in a circle are written together. These are the rows whose parents are
        # being placed, those among them that a parent refers back to, and the rows that wait for the circle to close.
        self._begun: set[_Place] = set()
        self._awaited: set[_Place] = set()
        self._unwritten: dict[_Place, Row] = {}

    def load(self) -> None:
        with self.database.writing():
            for name, rows in self.fixtures.rows.items():
                for index in range(len(rows) if name in self.schema else 0):
                    self._place((name, index))

    def _place(self, place: _Place) -> Row | None:
        if place in self._begun:
            self._awaited.add(place)
        elif place not in self._stored:
            table = self.schema[place[0]]
            given = self.fixtures.rows[table.name][place[1]]
            self._stored[place] = row = {column: value for column, value in given.items() if column in table.columns}
            self._belongs[place] = {self._owners.get(place)} if table.holds_accounts else set()
            self._begun.add(place)
            try:
                self._stored[place] = self._store(table, row, place)
            except DatabaseError as error:
                self._stored[place] = self._leave_out(table, f"they fail with {error}")
            self._begun.remove(place)
            self._awaited.discard(place)
            if self._unwritten and not self._awaited:
                self._write()
        return self._stored[place]

    def _store(self, table: Table, row: Row, place: _Place) -> Row | None:
        if actor := self._owners.get(place):
            return self._account_of(actor, table)
        if not self._follow_links(table, row, place):
            return None
        if known := self._same_as(table, row):
            return known
        if table.holds_settings and place not in self._personal:
            return self._leave_out(table, _SETTINGS)
        # A group or a role that refers to nothing is only a name. A stranger's rank is of use to nobody.
        gives_rights = (table.holds_rights and table.links) or has_rank(row)
        if gives_rights and self._actor != ADMIN and self._belongs[place] != {None}:
            return self._leave_out(table, _RIGHTS)
        self._new.add(place)
        self._unwritten[place] = self._with_free_number(table, self._without_keys_to_accounts(table, row, place))
        return self._unwritten[place]

    def _write(self) -> None:
        rows, self._unwritten = self._unwritten, {}
        why = None
        for place, row in rows.items():
            # In a circle, a parent's number is settled after its child's.
            for link, parent in self._parents.get(place, {}).items():
                if stored := self._stored[parent]:
                    row[link.column] = stored.get(link.parent_column)
                else:
                    why = self.left_out[link.parent]
        try:
            if why is None:
                self.database.insert(*((self.schema[name], row) for (name, _), row in rows.items()))
                self.added.update(name for name, _ in rows)
                return
        except DatabaseError as error:
            why = f"they fail with {error}"
        for place in rows:
            self._stored[place] = self._leave_out(self.schema[place[0]], str(why))

    def _leave_out(self, table: Table, why: str) -> Row | None:
        self.left_out.setdefault(table.name, why)
        return None

    def _account_of(self, actor: str, table: Table) -> Row | None:
        found = (self._find(table, {column: login}) for column in table.logins for login in _LOGINS[actor])
        if account := next(filter(None, found), None):
            self.heirs.add(actor)
        return account or self._leave_out(table, f"there is no account `{_LOGINS[actor][0]}`")

    def _follow_links(self, table: Table, row: Row, place: _Place) -> bool:
        """Points the row at its parents as they are stored. False if one of them was left out."""
        for link in [link for link in table.links if row.get(link.column) is not None]:
            column, parent, parent_column = link
            siblings = enumerate(self.fixtures.rows.get(parent, ()))
            index = next((at for at, one in siblings if one.get(parent_column) == row[column]), None)
            stored = None if index is None else self._place((parent, index))
            if index is None or stored is None:
                self._leave_out(table, self.left_out.get(parent, "what they refer to is missing"))
                return False
            row[column] = stored.get(parent_column)
            self._parents.setdefault(place, {})[link] = parent, index
            is_account = self.schema[parent].holds_accounts
            if _SUBJECT.fullmatch(column) if is_account else (parent, index) in self._new:
                self._personal.add(place)
            if not table.holds_accounts:
                self._belongs[place] |= self._belongs[parent, index]
        return True

    def _same_as(self, table: Table, row: Row) -> Row | None:
        """The row that the database has for the same thing, such as one that a migration made."""
        unique = list(table.unique)
        # A profile may have its account's number for a key.
        unique += [table.key] if table.key and set(table.key) <= {link.column for link in table.links} else []
        wanted = [
            {one: row[one] for one in columns} for columns in unique if all(row.get(one) is not None for one in columns)
        ]
        found = next(filter(None, (self._find(table, values) for values in (*wanted, row))), None)
        # A stranger may have the name of one of our accounts, which must not inherit what is the stranger's.
        if found and table.holds_accounts and any(found[one] in sum(_LOGINS.values(), ()) for one in table.logins):
            names = (one for one in table.logins if row.get(one) and table.columns[one].takes_text)
            row.update({one: f"another-{row[one]}" for one in names})
            return None
        return found

    def _without_keys_to_accounts(self, table: Table, row: Row, place: _Place) -> Row:
        """Only an account's own actor may use its password or its tokens."""
        allowed = {ANONYMOUS: set(), USER: {USER}}.get(self._actor, {USER, ADMIN})
        is_of_account = table.holds_accounts or any(self.schema[link.parent].holds_accounts for link in table.links)
        if not is_of_account or self._belongs[place] <= allowed:
            return row
        changed = {}
        for name, value in row.items():
            if isinstance(value, str) and value and (is_secret_column(name) or is_password(name)):
                changed[name] = samples.unguessable(table.columns[name], value)
            elif isinstance(value, bytes) and is_password(name):
                changed[name] = secrets.token_hex(8).encode()
        return row | changed

    def _with_free_number(self, table: Table, row: Row) -> Row:
        """The test's requests name rows by their numbers, so a number is kept unless it is taken."""
        if len(table.key) != 1 or not self._find(table, {table.key[0]: row.get(table.key[0])}):
            return row
        waiting = (one for (name, _), one in self._unwritten.items() if name == table.name)
        numbers = [one.get(table.key[0]) for one in (*self.fixtures.rows[table.name], *waiting)]
        numbers.append(self.database.last_number(table))
        return {**row, table.key[0]: 1 + max((one for one in numbers if isinstance(one, int)), default=0)}

    def _find(self, table: Table, values: Row) -> Row | None:
        return self.database.find(table, values) if values else None
