"""Entry selection: finds the entries by which harmless input reaches the sink, and their preconditions."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..core.inputs import ADMINISTRATOR, AS_ADMINISTRATOR, FORM, ROWS, Case
from ..core.markers import has_word
from ..core.observation import Observation
from ..drivers.base import Entry
from ..services import sqlite_state
from .explorer import Explorer

# An entry, a harmless case for it, and what that run showed.
Baseline = tuple[Entry, Case, Observation]

_SIGN_IN_STATUSES = (302, 303, 307, 401, 403)
_CSRF_STATUSES = (302, 400, 403, 419)
_MAX_ENTRIES = 8
_SHARE_FOR_FIRST_RUNS = 0.6


class EntrySelection:
    def __init__(self, explorer: Explorer) -> None:
        self.explorer = explorer
        # Pages that refuse even a signed-in user.
        self._denied: list[Baseline] = []
        # Pages that ran the sink's file, and may only lack what another route writes.
        self._near: list[Baseline] = []

    def select(self, entries: list[Entry]) -> list[Baseline]:
        """The entries that reach the sink with the fewest preconditions, or else those that come nearest."""
        baselines: list[Baseline] = []
        for are_guesses in (False, True):
            if not _any_reached(baselines):
                baselines += self._with_preconditions([entry for entry in entries if entry.is_a_guess == are_guesses])
        baselines.sort(key=lambda baseline: (baseline[2].distance, not baseline[2].is_near))
        if len(baselines) > _MAX_ENTRIES:
            baselines = [one for one in baselines if one[2].reached] or baselines
        if _any_reached(baselines[_MAX_ENTRIES:]):
            self.explorer.runner.gaps.add(f"only {_MAX_ENTRIES} of the routes that come to the sink were probed")
        return baselines[:_MAX_ENTRIES]

    def _with_preconditions(self, entries: list[Entry]) -> list[Baseline]:
        """The least access first. A way that has come to the sink is given no more."""
        baselines = self._first_runs((entry, Case()) for entry in entries)

        def stopped(among: list[Baseline]) -> list[Baseline]:
            reached = {entry.way for entry, _, seen in baselines if seen.reached}
            return [one for one in among if one[0].way not in reached and not (reached and one[0].is_a_guess)]

        accounts = (entry.with_account() for entry, _, seen in stopped(baselines) if seen.is_near or _is_denied(seen))
        signed_in = self._first_runs((entry, Case()) for entry in accounts if entry)
        self._denied += [baseline for baseline in signed_in if _is_denied(baseline[2])]
        baselines[:0] = signed_in
        self._near += [one for one in baselines if one[2].is_near and not one[2].reached][:_MAX_ENTRIES]

        def add_preconditions(among: list[Baseline]) -> None:
            for precondition, may_need_it in ((FORM, _may_need_form), (ROWS, _uses_database)):
                needy = [(entry, case) for entry, case, seen in stopped(among) if may_need_it(seen)]
                more = self._first_runs(
                    (entry, Case(preconditions=case.preconditions | {precondition})) for entry, case in needy
                )
                among += more
                baselines.extend(more)

        add_preconditions(list(baselines))
        if not _any_reached(baselines):
            has_account = {str(entry) for entry, _, _ in signed_in}
            denied = (
                entry
                for entry, _, seen in baselines
                if _is_denied(seen) and (entry.is_signed_in or str(entry) not in has_account)
            )
            administrators = (entry.with_administrator() for entry in dict.fromkeys(denied))
            runs = self._first_runs((entry, Case().needing(AS_ADMINISTRATOR)) for entry in administrators if entry)
            baselines += runs
            add_preconditions(runs)
        return baselines

    def _first_runs(self, candidates: Iterable[tuple[Entry, Case]]) -> list[Baseline]:
        baselines: list[Baseline] = []
        for entry, case in candidates:
            if baselines and self.explorer.status.share_used >= _SHARE_FOR_FIRST_RUNS:
                break
            entry.load()
            baselines.append((entry, *self.explorer.discovery.first_run(entry, case)))
            self.explorer.runner.gaps.note_first_run(entry, baselines[-1][2])
        return baselines

    def try_writers(self, baselines: list[Baseline]) -> None:
        """Input may come to the sink from storage: written by one route, and read by this one."""
        needs_rows = all(ROWS in case.preconditions for _, case, seen in baselines if seen.reached)
        pages = [*baselines, *self._near] if needs_rows else baselines
        readers = [
            (entry, case, case.preconditions) for entry, case, seen in pages if _may_show_stored_input(entry, seen)
        ]
        # A page for administrators may show what an ordinary user wrote.
        readers[:0] = [
            (entry, case, needs - {AS_ADMINISTRATOR} | {ADMINISTRATOR})
            for entry, case, needs in readers
            if AS_ADMINISTRATOR in needs
        ]
        if self.explorer.oracle.needs_victim and not _any_reached(baselines):
            readers = [*self._for_administrators(), *readers]
        refused = {str(entry) for entry, _, seen in self._denied if _needs_more_rights(seen)}
        # The reader's own way of signing in changes nothing here, so each route is read once.
        once: dict[tuple[str, frozenset[str]], tuple[Entry, Case, frozenset[str]]] = {}
        for one in readers:
            once.setdefault((str(one[0]), one[2] & {ADMINISTRATOR, AS_ADMINISTRATOR}), one)
        for reader, case, preconditions in once.values():
            reading = Case(preconditions=preconditions, reading=tuple(case.values.items()))
            candidates = [
                (entry, reading)
                for entry in reader.after_writes(but=set() if AS_ADMINISTRATOR in preconditions else refused)
            ]
            # A route may both write and read, by what its parameters hold.
            alike = reading.with_values({where: reader.harmless(where) for where in case.values})
            candidates += [(entry, alike) for entry, _ in candidates if case.values and entry.slots == reader.slots]
            for entry, written, seen in self._first_runs(candidates):
                if any(has_word(record["text"]) for record in seen.records):
                    self._explore(entry, written, seen)

    def _for_administrators(self) -> Iterator[tuple[Entry, Case, frozenset[str]]]:
        """The denied pages that bring an administrator near the sink."""
        preconditions = frozenset({ADMINISTRATOR})
        for entry, case, seen in self._denied:
            opened = entry.after_writes(but=set())[:1] if not seen.has_body else []
            reading = Case(preconditions=preconditions | {ROWS}, reading=tuple(case.values.items()))
            if any(read.is_near or read.reached for _, _, read in self._first_runs((one, reading) for one in opened)):
                yield entry, case, preconditions

    def try_readers(self, baselines: list[Baseline]) -> None:
        """The flagged line may store the input, for another route to show."""
        for writer, case, seen in baselines:
            if not (seen.reached and seen.changed_storage):
                continue
            for entry in writer.before_reads():
                for preconditions in (case.preconditions, case.preconditions | {ADMINISTRATOR}):
                    ((_, written, read),) = self._first_runs([(entry, replace(case, preconditions=preconditions))])
                    if read.response is not None and has_word(read.response.body):
                        self._explore(entry, written, read)
                    if not _is_denied(read):
                        break

    def _explore(self, entry: Entry, case: Case, seen: Observation) -> None:
        self.explorer.start(entry, case, seen)
        self.explorer.place_markers()


def _any_reached(baselines: list[Baseline]) -> bool:
    return any(seen.reached for _, _, seen in baselines)


def _is_denied(seen: Observation) -> bool:
    return seen.response is not None and seen.response.code in _SIGN_IN_STATUSES


def _needs_more_rights(seen: Observation) -> bool:
    """Tells a refusal from the redirect that often follows a successful write."""
    location = seen.response and seen.response.header("location")
    return not location or re.search(r"log[-_]?in|sign[-_]?in|auth", location) is not None


def _may_need_form(seen: Observation) -> bool:
    return seen.has_body and seen.response is not None and seen.response.code in _CSRF_STATUSES


def _uses_database(seen: Observation) -> bool:
    return seen.opened_database or sqlite_state.is_in_use() or "sqlalchemy" in sys.modules or "django.db" in sys.modules


def _may_show_stored_input(entry: Entry, seen: Observation) -> bool:
    """Trying every route that writes is costly, so pages that take input and open no database are skipped."""
    uses_storage = _uses_database(seen) or all(map(entry.is_required, entry.slots))
    return uses_storage and seen.response is not None and seen.response.code in (200, 404)
