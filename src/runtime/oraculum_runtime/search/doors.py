"""Finds the entries by which harmless input comes to the sink, and what help that takes."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..core.inputs import ADMINISTRATOR, FORM, ROWS, Case
from ..core.markers import has_word
from ..core.observation import Observation
from ..drivers.base import Entry
from ..services import sqlite_state
from .explorer import Explorer

Start = tuple[Entry, Case, Observation]

_SIGN_IN_STATUSES = (302, 303, 307, 401, 403)
_CSRF_STATUSES = (302, 400, 403, 419)
_MOST_ENTRIES = 8
_SHARE_FOR_FIRST_RUNS = 0.6


class Doors:
    def __init__(self, explorer: Explorer) -> None:
        self.explorer = explorer
        # Pages that turned even a signed-in user away.
        self._closed: list[Start] = []
        # Those that came near, and may only lack what another route writes.
        self._near: list[Start] = []

    def best_starts(self, entries: list[Entry]) -> list[Start]:
        """Those that come to the sink, with the least help. Failing that, those that come nearest."""
        starts = self._first_runs((entry, Case()) for entry in entries)
        if not _any_reached(starts):
            stopped = (entry.with_account() for entry, _, seen in starts if seen.is_near or _is_turned_away(seen))
            signed_in = self._first_runs((entry, Case()) for entry in stopped if entry)
            self._closed = [start for start in signed_in if _is_turned_away(start[2])]
            starts = signed_in + starts
        self._near = [start for start in starts if start[2].is_near and not start[2].reached][:_MOST_ENTRIES]
        for help_given, may_need_it in ((FORM, _may_need_form), (ROWS, _uses_database)):
            if not _any_reached(starts):
                needy = [(entry, case) for entry, case, seen in starts if may_need_it(seen)]
                starts += self._first_runs((entry, Case(helps=case.helps | {help_given})) for entry, case in needy)
        starts.sort(key=lambda start: (start[2].distance, not start[2].is_near))
        return ([start for start in starts if start[2].reached and len(starts) > _MOST_ENTRIES] or starts)[
            :_MOST_ENTRIES
        ]

    def _first_runs(self, doors: Iterable[tuple[Entry, Case]]) -> list[Start]:
        starts: list[Start] = []
        for entry, case in doors:
            if starts and self.explorer.status.share_used >= _SHARE_FOR_FIRST_RUNS:
                break
            entry.load()
            starts.append((entry, *self.explorer.discovery.first_run(entry, case)))
        return starts

    def try_writers(self, starts: list[Start]) -> None:
        """Input may come to the sink from storage: written by one route, and read by this one."""
        needs_rows = all(ROWS in case.helps for _, case, seen in starts if seen.reached)
        pages = [*starts, *self._near] if needs_rows else starts
        readers = [(entry, case, case.helps) for entry, case, seen in pages if _may_show_stored_input(entry, seen)]
        if self.explorer.oracle.needs_victim and not _any_reached(starts):
            readers = [*self._for_administrators(), *readers]
        refused = {str(entry) for entry, _, seen in self._closed if _asks_for_rights(seen)}
        # The reader's own way of signing in changes nothing here, so each route is read once.
        once: dict[tuple[str, bool], tuple[Entry, Case, frozenset[str]]] = {}
        for one in readers:
            once.setdefault((str(one[0]), ADMINISTRATOR in one[2]), one)
        for reader, case, helps in once.values():
            reading = Case(helps=helps, reading=tuple(case.values.items()))
            doors = [(entry, reading) for entry in reader.after_writes(but=refused)]
            # A route may both write and read, by what its parameters hold.
            alike = reading.with_values({where: reader.harmless(where) for where in case.values})
            doors += [(entry, alike) for entry, _ in doors if case.values and entry.slots == reader.slots]
            for entry, written, seen in self._first_runs(doors):
                if any(has_word(record["text"]) for record in seen.records):
                    self._explore(entry, written, seen)

    def _for_administrators(self) -> Iterator[tuple[Entry, Case, frozenset[str]]]:
        """The closed pages that bring an administrator near the sink."""
        helps = frozenset({ADMINISTRATOR})
        for entry, case, seen in self._closed:
            opened = entry.after_writes(but=set())[:1] if not seen.has_body else []
            reading = Case(helps=helps | {ROWS}, reading=tuple(case.values.items()))
            if any(read.is_near or read.reached for _, _, read in self._first_runs((one, reading) for one in opened)):
                yield entry, case, helps

    def try_readers(self, starts: list[Start]) -> None:
        """The flagged line may store the input, for another route to show."""
        for writer, case, seen in starts:
            if not (seen.reached and seen.changed_storage):
                continue
            for entry in writer.before_reads():
                for helps in (case.helps, case.helps | {ADMINISTRATOR}):
                    ((_, written, read),) = self._first_runs([(entry, replace(case, helps=helps))])
                    if read.response is not None and has_word(read.response.body):
                        self._explore(entry, written, read)
                    if not _is_turned_away(read):
                        break

    def _explore(self, entry: Entry, case: Case, seen: Observation) -> None:
        self.explorer.start(entry, case, seen)
        self.explorer.place_markers()


def _any_reached(starts: list[Start]) -> bool:
    return any(seen.reached for _, _, seen in starts)


def _is_turned_away(seen: Observation) -> bool:
    return seen.response is not None and seen.response.code in _SIGN_IN_STATUSES


def _asks_for_rights(seen: Observation) -> bool:
    """A write that has succeeded is often answered with a redirect too."""
    location = seen.response and seen.response.header("location")
    return not location or re.search(r"log[-_]?in|sign[-_]?in|auth", location) is not None


def _may_need_form(seen: Observation) -> bool:
    return seen.has_body and seen.response is not None and seen.response.code in _CSRF_STATUSES


def _uses_database(seen: Observation) -> bool:
    return seen.opened_database or sqlite_state.is_in_use() or "sqlalchemy" in sys.modules or "django.db" in sys.modules


def _may_show_stored_input(entry: Entry, seen: Observation) -> bool:
    """Trying every route that writes is costly, so a page that takes input and opens no database is spared."""
    uses_storage = _uses_database(seen) or all(map(entry.is_required, entry.slots))
    return uses_storage and seen.response is not None and seen.response.code in (200, 404)
