"""Decides which request a crawl tries next: those whose names are most like a goal's."""

from __future__ import annotations

import collections
import functools
import linecache
import math
import os
import re
from collections.abc import Iterable, Sequence

from ...core import workspace
from ...core.scenario import Step
from ...drivers.route_table import RouteTable
from ...services.tables import live
from .goals import Endpoint, Goal
from .words import pieces

_KNOWN_WAY, _RAN_IT_BEFORE, _MAKES_WANTED, _NAMES_IT = 100.0, 50.0, 15.0, 12.0
RIGHTS = re.compile(r"permission|(^|[\W_])(auth.groups?|user_groups|roles?)(\W|_|$)", re.IGNORECASE)
# Of the open goals. The others get their turn as those are settled, and their own routes are tried in any case.
_MAX_COMPARED = 24
_UNDOES = re.compile("delete|remove|destroy|clear|reset|purge|revoke|disable|restart")
_MAKES = re.compile("add|new|create")
_DESCRIBES = re.compile(r"(openapi|swagger|apispec\w*)\.json$")
_DEFINITION = re.compile(r"\s*(?:async def|def|class) (\w+)")


class Ranking:
    def __init__(self, table: RouteTable, goals: Sequence[Goal], hints: dict[str, list[str]]) -> None:
        """`hints` has, for a goal's key, the requests that ran its file when the application was last mapped."""
        self._table, self._goals, self._hints = table, goals, hints
        self._views: dict[str, set[str]] = {}
        for view, routes in table.by_view.items():
            for route in routes:
                self._views.setdefault(route.path, set()).add(view)
        self._counts = collections.Counter(piece for route in table.routes for piece in self._pieces_of(route.path))
        self._routes = len(table.routes)
        self._names = {goal: _names_around(goal) for goal in goals}
        self._about = {
            goal: pieces(
                " ".join(
                    [
                        *self._names[goal],
                        *(site.file for site in goal.sink.all_sites()),
                        *(path for _, path in list(goal.routes)[:2]),
                    ]
                )
            )
            for goal in goals
        }
        # Of the tables that a request on the way found empty.
        self._wanted: set[str] = set()
        self._scores: dict[str, float] = {}
        self._goals_by_way: dict[Endpoint, list[Goal]] = {}
        for goal in goals:
            for endpoint in goal.routes:
                self._goals_by_way.setdefault(endpoint, []).append(goal)
        self._open: list[Goal] = list(goals)

    def _pieces_of(self, path: str) -> frozenset[str]:
        return pieces(" ".join([path, *sorted(self._views.get(path, ()))[:4]]))

    def want(self, tables: Iterable[str]) -> None:
        """Those that have got rows are no longer wanted."""
        wanted = live.empty_among({table for table in (*self._wanted, *tables) if not RIGHTS.search(table)})
        if wanted != self._wanted:
            self._wanted = wanted
            self._scores.clear()

    def note_settled(self) -> None:
        still = [goal for goal in self._open if not goal.is_settled]
        if still[:_MAX_COMPARED] != self._open[:_MAX_COMPARED]:
            self._scores.clear()
        self._open = still

    @property
    def has_open_goals(self) -> bool:
        return bool(self._open)

    @property
    def knows_every_goals_routes(self) -> bool:
        """Among those that are open. Any route may lead to another."""
        return all(goal.routes for goal in self._open)

    def is_known_way(self, step: Step) -> bool:
        """Whether the source shows it to lead to a goal."""
        return (step.method, step.path) in self._goals_by_way

    def is_open_way(self, step: Step) -> bool:
        endpoint = step.method, step.path
        return any(
            not one.is_settled and one.may_be_reached_by(endpoint) for one in self._goals_by_way.get(endpoint, ())
        )

    def score(self, step: Step, *, is_new: bool = True) -> float:
        if self.is_known_way(step) and (is_new or self.is_open_way(step)):
            return _KNOWN_WAY + (step.method == "GET")
        if (name := str(step)) not in self._scores:
            self._scores[name] = self._score(step)
        return self._scores[name]

    def makes_wanted(self, step: Step) -> bool:
        """Whether its address, such as `/shops/<id>/add_item` or `/items`, says that it fills a wanted table."""
        *_, before, last = "", "", *(part for part in step.path.lower().split("/") if part and "<" not in part)
        if not (_MAKES.search(last) or (step.method == "POST" and not step.path.rstrip("/").endswith(">"))):
            return False
        thing = _singular(_MAKES.sub("", last, count=1)) or _singular(before)
        return len(thing) > 2 and any(_singular(table).endswith(thing) for table in self._wanted)

    def _score(self, step: Step) -> float:
        own = self._pieces_of(step.path)
        score = max((self._closeness(step, own, goal) for goal in self._open[:_MAX_COMPARED]), default=0.0)
        named = [
            piece
            for piece in pieces(step.path)
            if any(table.lower().removesuffix("s").endswith(piece) for table in self._wanted)
        ]
        score += max(map(self._rarity, named), default=0.0) * 2 + 3 * bool(named and _MAKES.search(step.path))
        score += _MAKES_WANTED * self.makes_wanted(step)
        score += _NAMES_IT * bool(_DESCRIBES.search(step.path))
        # Django's form views take PUT as they take POST.
        score -= 6 * (
            step.method == "PUT" and self._table.route("POST", step.path) is self._table.route("PUT", step.path)
        )
        is_undoing = step.method == "DELETE" or _UNDOES.search(step.path) or RIGHTS.search(step.path)
        return score - 8 * bool(is_undoing) - 0.5 * step.path.count("<") - 0.1 * step.path.count("/")

    def _closeness(self, step: Step, own: frozenset[str], goal: Goal) -> float:
        files = {os.path.join(workspace.root, view.rpartition(":")[0]) for view in self._views.get(step.path, ())}
        is_named = any(name in _source_of(file) for file in files for name in self._names[goal][:1])
        shared = sorted(map(self._rarity, own & self._about[goal]), reverse=True)
        return (
            _RAN_IT_BEFORE * (str(step) in self._hints.get(goal.key, ())) + _NAMES_IT * is_named / 3 + sum(shared[:3])
        )

    def _rarity(self, piece: str) -> float:
        return math.log((self._routes + 2) / (self._counts[piece] + 1))


def _singular(name: str) -> str:
    return re.sub("ies$", "y", re.sub("[^a-z]", "", name.lower())).removesuffix("s")


@functools.lru_cache(maxsize=512)
def _source_of(file: str) -> str:
    return "".join(linecache.getlines(file))


def _names_around(goal: Goal) -> list[str]:
    """By which other code would mention it: a template's name, or the function and the class that hold the sink."""
    file, line = goal.places[0]
    if goal.is_in_template:
        return [os.path.basename(file)]
    names, indent = [], math.inf
    for text in reversed(linecache.getlines(file)[:line]):
        if (found := _DEFINITION.match(text)) and (own := len(text) - len(text.lstrip())) < indent:
            names.append(found[1])
            indent = own
    return names[::-1]
