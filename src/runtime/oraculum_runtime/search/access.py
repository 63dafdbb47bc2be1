"""Finds the least access that a proof needs, by trying it with less."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..core.inputs import ANOTHERS_ROW, FORM, GRANTED_ROW, ROWS, Case
from ..drivers.base import Entry
from ..services import rows
from .discovery import Discovery
from .execution import Runner

_MAX_WRITERS = 24


def least(
    entry: Entry, case: Case, holds: Callable[[Entry, Case], bool], runner: Runner, discovery: Discovery
) -> tuple[Entry, Case]:
    anonymous = entry.without_account()
    if anonymous is None:
        return entry, case
    anonymous.load()
    if holds(anonymous, case):
        return anonymous, case
    if ROWS not in case.preconditions:
        return entry, case
    needed = []
    # A planted row that points to our account may be a possession, such as a note, or a right, such as being staff.
    for table in rows.tables_of_accounts():
        if holds(entry, fewer := case.needing(ANOTHERS_ROW + table)):
            case = fewer
        else:
            needed.append(table)
    granted = set(needed) - _filled_by_users(entry, case, needed, runner, discovery)
    return entry, case.needing(*(GRANTED_ROW + table for table in granted))


def _filled_by_users(entry: Entry, case: Case, tables: list[str], runner: Runner, discovery: Discovery) -> set[str]:
    """The tables in which an account with none of these rows can get a row of its own, by some route."""
    filled: set[str] = set()
    bare = replace(Case(), preconditions=case.preconditions).needing(FORM, *(ANOTHERS_ROW + one for one in tables))
    for writer in entry.writers()[:_MAX_WRITERS]:
        if filled >= set(tables):
            break
        writer.load()
        filled.update(runner.tables_filled_by(writer, discovery.first_run(writer, bare)[0]))
    return filled
