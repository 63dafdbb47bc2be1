"""Puts a row into each table, for routes that go no further without one."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..core.markers import HARMLESS, OWN_LOGINS
from ..hooks import state
from .tables import live, samples
from .tables.base import Database, DatabaseError
from .tables.planter import Planter
from .tables.schema import Column, Row, Table

# A row there would be a framework's bookkeeping, or a right that no outsider has.
_SKIPPED_TABLES = re.compile(r"^(django|auth|alembic|knox|oauth2?)_|admin|permission|role|migration|setting|config")
_LOGIN = re.compile(r"user_?name|login|e?mail|^name$|^user$")
_PASSWORD = re.compile(r"pass|pwd")
_RANK = re.compile(r"admin|staff|super|^role$")
# The text in the rows of a scenario.
PLANTED = "planted"
# A key that no account has. Where the database wants a parent, a stranger's account is made.
_NOBODY = 999_999
_MAX_ROLES = 100

_is_planting = False
_anothers: list[str] = []


def install() -> None:
    live.when_opened(lambda database: _plant_in(database, _anothers), is_wanted=lambda: _is_planting)


def begin(*, is_wanted: bool, anothers: Iterable[str] = ()) -> None:
    """The rows point to our account, but for those in the tables named. Restoring the stores removes them."""
    global _is_planting
    _is_planting, _anothers[:] = is_wanted, anothers
    plant_again()


def plant(*, for_account: bool) -> None:
    """As a step of a scenario. Tables that have rows get none."""
    for database in live.databases():
        empty = set(filter(database.is_empty, database.tables))
        _plant_in(database, [] if for_account else list(database.tables), PLANTED, empty)
    _anothers.clear()


def plant_again() -> None:
    for database in live.databases() if _is_planting else ():
        _plant_in(database, _anothers)


def _plant_in(database: Database, anothers: list[str], word: str = HARMLESS, only: set[str] | None = None) -> None:
    state.seen.assume(f"each table has a row, with `{word}` for its names")
    with _reported("the tables"), database.writing():
        planter, parents = Planter(database, word), _Parents(database)
        for table in _parents_first(database.tables):
            if not table.is_named(_SKIPPED_TABLES) and (only is None or table.name in only):
                with _reported(table.name):
                    given = parents.of(table, is_anothers=table.name in anothers)
                    if not _has_its_one_row(database, table, given):
                        planter.plant(table, given)
        _report_bare(planter)


@contextlib.contextmanager
def _reported(where: str) -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        state.seen.assume(f"no row could be put into {where}: {error}")


def _report_bare(planter: Planter) -> None:
    if planter.bare:
        state.seen.assume(f"a stranger has a row in {', '.join(sorted(planter.bare))}, for others to refer to")


def _parents_first(tables: dict[str, Table]) -> Iterator[Table]:
    seen = set()

    def visit(name: str) -> Iterator[Table]:
        if name not in seen:
            seen.add(name)
            for links in tables[name].foreign_keys:
                yield from visit(links[0].parent)
            yield tables[name]

    for name in tables:
        yield from visit(name)


def _has_its_one_row(database: Database, table: Table, given: Row) -> bool:
    """As an account has one profile."""
    fixed = (names for names in (table.key, *table.unique) if names and set(names) <= given.keys())
    return any(database.find(table, {name: given[name] for name in names}) for names in fixed)


class _Parents:
    """The rows that planted ones refer to: our account, else the newest that was there, else the planted one."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._ours, self._earlier = dict[str, Any](), dict[str, Any]()
        for name in {links[0].parent for table in database.tables.values() for links in table.foreign_keys}:
            with _reported(f"what refers to {name}"):
                table = database.tables[name]
                logins = ({column.name: login} for column in _texts(table, _LOGIN) for login in OWN_LOGINS)
                self._ours[name] = next(filter(None, (database.find(table, one) for one in logins)), None)
                self._earlier[name] = database.newest(table)

    def of(self, table: Table, *, is_anothers: bool) -> Row:
        values: Row = {}
        for link in (link for links in table.foreign_keys for link in links):
            if ours := self._ours.get(link.parent):
                values[link.column] = _NOBODY if is_anothers else ours[link.parent_column]
            else:
                rows = self._earlier.get(link.parent) or self._database.newest(self._database.tables[link.parent])
                values[link.column] = rows[0][link.parent_column] if rows else 1
        return values | _roles(self._database, table)


def _roles(database: Database, table: Table, *, is_administrator: bool = False) -> Row:
    """Where a row refers to a table of roles, one that is named as an ordinary account's, or an administrator's."""
    values = {}
    for link in (link for link in table.links if database.tables[link.parent].holds_rights):
        rows = database.newest(database.tables[link.parent], _MAX_ROLES)
        named = {text: row for row in rows for text in row.values() if isinstance(text, str)}
        if name := samples.rank_among(named, is_administrator=is_administrator):
            values[link.column] = named[name][link.parent_column]
        elif not is_administrator and (high := [named[text] for text in named if samples.is_high_rank(text)]):
            values[link.column] = next((row[link.parent_column] for row in rows if row not in high), _NOBODY)
    return values


def _texts(table: Table, pattern: re.Pattern[str]) -> list[Column]:
    return [one for one in table.columns.values() if one.takes_text and pattern.search(one.name.lower())]


def _login(column: Column, user: str) -> str:
    return f"{user}@mail.invalid" if "mail" in column.name.lower() else user


def plant_account(user: str, password: str | bytes, *, is_administrator: bool = False, table: str = "") -> bool:
    """Says whether there is a table of users to put it in."""
    for database in live.databases():
        for name, users in database.tables.items():
            is_meant = table in (name, name.rpartition(".")[2]) if table else "admin" not in name.lower()
            given: Row = {one.name: password for one in _texts(users, _PASSWORD)}
            logins = {one.name: _login(one, user) for one in _texts(users, _LOGIN)}
            if not (is_meant and logins and (given or table)):
                continue
            ranks = _highest_ranks(users) if is_administrator else {}
            if is_administrator and not (ranks or table):
                return False
            with _reported(name), database.writing():
                planter, roles = Planter(database), _roles(database, users, is_administrator=is_administrator)
                planter.plant(users, samples.least_numbers(users) | given | logins | ranks | roles)
                _report_bare(planter)
            return True
    return False


def _highest_ranks(table: Table) -> Row:
    values: Row = {}
    for column in (one for one in table.columns.values() if _RANK.search(one.name)):
        if column.choices:
            values[column.name] = samples.rank_among(column.choices, is_administrator=True)
        elif column.takes_text:
            values[column.name] = "admin" if column.name == "role" else 1
        elif isinstance(sample := samples.value(column, ""), int):
            values[column.name] = 1
        else:
            values[column.name] = sample
    return {name: value for name, value in values.items() if value is not None}


def take_over_first_account(user: str, password: str | bytes) -> bool:
    """Gives the first account that the application made for itself our name and password. Says whether there is one."""
    for database in live.databases():
        for table in database.tables.values():
            given = {one.name: password for one in _texts(table, _PASSWORD) if "mail" not in one.name.lower()}
            logins = {
                one.name: _login(one, user) for one in _texts(table, _LOGIN) if _LOGIN.fullmatch(one.name.lower())
            }
            try:
                with database.writing():
                    if given and logins and database.update_first(table, {**given, **logins}):
                        return True
            except DatabaseError as error:
                state.seen.assume(f"the first row of {table.name} could not be changed: {error}")
    return False
