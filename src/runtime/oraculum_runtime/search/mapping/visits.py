"""Plays one step and notes all that it showed: its reply, the code that it ran, and what it stored."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...core import protocol, workspace
from ...core.inputs import Slot
from ...core.markers import TAGGED_WORD
from ...core.observation import Observation, Response
from ...core.scenario import MAIL, Step
from ...core.sites import Site
from ...drivers import asked, inbox
from ...drivers.identity import OWN_TEXTS
from ...drivers.player import Player, as_call
from ...drivers.route_table import table_of
from ...drivers.scenario_entry import words_of
from ...hooks import templates, watch
from ...services import files, storage
from ...services.tables import live
from ..coverage import FAR, SAME_FILE, Edge, Trace
from .goals import Goal
from .ranking import RIGHTS

# Any request may write to these.
_BOOKKEEPING = re.compile(r"session|cache|(^|_)logs?$|logentry|audit|tracking", re.IGNORECASE)
_MAX_TEXTS = 64
_LEAST_ECHO = 7
# What a route's first request takes beyond this is spent on imports and templates, and no limit counts it.
_USUAL_SECONDS = 0.5


@dataclass
class Visit:
    step: Step
    response: Response = field(default_factory=lambda: Response("500", [], ""))
    error: str | None = None
    address: str = ""
    query: str = ""
    trace: Trace = field(default_factory=lambda: Trace(sees_branches=False))
    # For each goal that it came near. At the sink it is 0.
    distances: dict[Goal, int] = field(default_factory=dict)
    texts: dict[Goal, str] = field(default_factory=dict)
    asked: list[Slot] = field(default_factory=list)
    refused: list[Slot] = field(default_factory=list)
    read: set[str] = field(default_factory=set)
    # By table or service, how many things it gained. One that only changed has 0.
    written: dict[str, int] = field(default_factory=dict)
    # Whether it found nothing, in a table that is empty.
    lacks_rows: bool = False
    # Whether the actor's cookies, or a session that the server keeps, changed.
    has_changed_session: bool = False
    # Whether mail came to the actor's own address.
    is_mailed: bool = False

    def __str__(self) -> str:
        sent = [
            f"{where.name}={value.text[:24]!r}" for where, value in self.step.values.items() if where.kind != "path"
        ]
        notes = {
            "with": ", ".join([*sent, *(f"{where.name}=..." for where in self.step.taken)]),
            "to": self.response.header("location"),
            "after": self.error,
            "refusing": ", ".join(where.name for where in self.refused),
            "storing": ", ".join(f"{name} {gain:+}" for name, gain in self.written.items()),
            "at the sink of": ", ".join(str(goal) for goal in self.texts),
        }
        said = "".join(f"; {name} {text[:400]}" for name, text in notes.items() if text)
        return f"{self.step.actor} {self.step.method} {self.address or self.step.path}: {self.code}{said}"

    @property
    def code(self) -> int:
        return self.response.code or 500

    @property
    def is_accepted(self) -> bool:
        return self.code < 400 and not self.refused

    @property
    def has_added(self) -> bool:
        return any(gain > 0 for gain in self.written.values()) and all(gain >= 0 for gain in self.written.values())

    def echoes_at(self, goal: Goal) -> bool:
        """Whether a value that it sent, though none of our words, was at the sink."""
        # A value in the path mostly only picks a thing that is there already.
        texts = (value.text for where, value in self.step.values.items() if where.kind != "path")
        return any(len(text) >= _LEAST_ECHO and text in self.texts.get(goal, "") for text in texts)

    @property
    def progress(self) -> tuple[int, ...]:
        nearness = sum(FAR - distance for distance in self.distances.values())
        is_stored = self.is_accepted and bool(self.written)
        arrivals = sum(TAGGED_WORD.search(text) is not None for text in self.texts.values())
        return nearness + arrivals, is_stored, self.is_accepted, -len(self.refused), len(self.trace.edges)


class Visitor:
    def __init__(self, player: Player, goals: Sequence[Goal], emit: protocol.Emit, avoided: Sequence[str]) -> None:
        self.player, self.goals, self._emit, self._avoided = player, goals, emit, avoided
        self.table = table_of(player.application)
        self.count = 0
        self._started, self._allowance = time.process_time(), 0.0
        # The first route that ran each line, by file. A template's line is 0.
        self.index: dict[str, dict[int, str]] = {}
        # The files and lines that each request has run.
        self.files_of: dict[str, set[str]] = {}
        self.edges_of: dict[str, set[Edge]] = {}
        self.read_by: dict[str, set[str]] = {}
        self.written_by: dict[str, set[str]] = {}
        # What even a plain page writes to, such as a cache, or when a user was last seen.
        self._touched: set[str] = set()
        # The keys of the steps that read mail.
        self._letters: set[int] = set()
        self._heard: dict[str, list[str]] = {}
        self._opened: set[str] = set()
        # A template is read only once, so which routes use it is remembered.
        self._templates_of: dict[str, set[str]] = {}
        self._template_sites = template_sites(goals)
        for site in {site for goal in goals for site in goal.sink.all_sites() if not templates.is_template(site)}:
            watch.listen(site, lambda text, key=site.key: self._hear(key, text))  # type: ignore[misc]
        files.listeners.append(lambda path, _creates: self._opened.add(os.path.abspath(path)))

    @property
    def seconds(self) -> float:
        """The processor time that the crawl has used."""
        return time.process_time() - self._started - self._allowance

    def _hear(self, key: str, text: str) -> None:
        texts = self._heard.setdefault(key, [])
        texts += [text] if len(texts) < _MAX_TEXTS else []

    def report(self, step: Step) -> None:
        """So that the binary knows which request it was, if the process ends."""
        self._emit({"event": "visiting", "request": workspace.printable(str(step)), "count": self.count})

    def log(self, line: str) -> None:
        self._emit({"event": "visited", "line": workspace.printable(line)})

    def visit(self, step: Step) -> Visit:
        """Whatever it stored is still there afterwards."""
        visit, seen, player = Visit(step), Observation(), self.player
        if str(step) in self._avoided:
            return visit
        self.report(step)
        started, written = time.process_time(), dict[str, bool]()
        self._heard.clear()
        self._opened.clear()
        cookies = player.sessions[step.actor].cookies if step.actor in player.sessions else {}
        letters = inbox.count(step.actor)
        self._letters.update([step.key] if step.method == MAIL else [])
        plants = step.method == "GET" and any(
            one.needs_files and ("GET", step.path) in one.routes for one in self.goals
        )
        is_declared = not step.is_request or self.table.fixed(step.method, step.path)
        asking = contextlib.nullcontext() if is_declared else asked.discovering(player.application, visit.asked.append)
        with (
            asking,
            live.noting_tables(visit.read, written),
            files.observed(plants=plants),
            as_call(seen),
            visit.trace.recording(),
        ):
            if request := player.play(step, seen):
                visit.address, visit.query = request.path.decode(errors="replace"), request.query
        visit.error, visit.refused = seen.error, [] if is_declared else list(dict.fromkeys(asked.refused))
        visit.asked = list(dict.fromkeys(visit.asked))
        gains = storage.growth()
        services = [name for name in gains if name.startswith("(")]
        visit.is_mailed = inbox.count(step.actor) > letters
        is_from_mail = any(taken.step in self._letters for taken in step.taken.values())
        if step.method == "GET" and not (words_of(step) or is_from_mail):
            self._touched.update(written, services)
        own = words_of(step) | {value.text for value in step.values.values() if value.text in OWN_TEXTS}
        for name in (one for one in services if one in self._touched and not storage.holds(one, own)):
            del gains[name]
        updated = [table for table, has_words in written.items() if has_words or table not in self._touched]
        changes = {**dict.fromkeys(updated, 0), **gains}
        visit.written = {name: gain for name, gain in changes.items() if not _BOOKKEEPING.search(name)}
        now = player.sessions[step.actor].cookies if step.actor in player.sessions else {}
        visit.has_changed_session = now != cookies or any("session" in name for name in written)
        visit.has_changed_session |= bool(services) and step.method == "GET"
        if seen.response is not None:
            self._hear_templates(seen.response.body)
            visit.response = Response(
                seen.response.status, seen.response.headers, templates.unmarked(seen.response.body)
            )
        elif not step.is_request and not seen.error:
            visit.response = Response("200", [], "")
        if visit.code == 404:
            visit.lacks_rows = any(not RIGHTS.search(table) for table in live.empty_among(visit.read))
        spent, is_first = time.process_time() - started, str(step) not in self._templates_of
        self._measure(visit)
        self.log(f"{visit} in {spent:.2f} s")
        self.count += 1
        self._allowance += max(0.0, spent - _USUAL_SECONDS) if is_first else 0.0
        return visit

    def _hear_templates(self, page: str) -> None:
        for number, site in enumerate(self._template_sites):
            for text in templates.output_of(number, page):
                self._hear(site.key, text)

    def _measure(self, visit: Visit) -> None:
        used = self._templates_of.setdefault(str(visit.step), set())
        used.update(
            path for path in self._opened | visit.trace.files if workspace.is_target(path) and not path.endswith(".py")
        )
        for file, line in {(file, line) for file, _, line in visit.trace.edges} | {(file, 0) for file in used}:
            self.index.setdefault(workspace.relative(file), {}).setdefault(line, str(visit.step))
        self.files_of.setdefault(str(visit.step), set()).update(map(workspace.relative, used | visit.trace.files))
        self.edges_of.setdefault(str(visit.step), set()).update(visit.trace.edges)
        self.read_by.setdefault(str(visit.step), set()).update(visit.read)
        self.written_by.setdefault(str(visit.step), set()).update(visit.written)
        for goal in self.goals:
            sink = goal.sink
            is_on_path = sink.within is None or sink.within.key in self._heard
            if is_on_path and any(site.key in self._heard for site in sink.sites):
                visit.distances[goal] = 0
                sites = [sink.built_at] if sink.built_at else sink.sites
                visit.texts[goal] = "\n".join(text for site in sites for text in self._heard.get(site.key, ()))
            elif any(file in visit.trace.files for file, _ in goal.places if file.endswith(".py")):
                visit.distances[goal] = visit.trace.approach(goal.places)[0]
            elif visit.code < 300 and any(file in used for file, _ in goal.places):
                visit.distances[goal] = SAME_FILE


def template_sites(goals: Sequence[Goal]) -> list[Site]:
    """Each is marked with its place in this list."""
    return list(dict.fromkeys(site for goal in goals for site in goal.sink.sites if templates.is_template(site)))
