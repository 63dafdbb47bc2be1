"""Finds values with which the application accepts a request, from what it asks for and what it refuses."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...core import workspace
from ...core.inputs import Case, Slot, Value
from ...core.markers import HARMLESS, has_word
from ...core.scenario import Step
from ...drivers import asked, key_names, samples
from ...drivers.identity import OWN_TEXTS, PASSWORD, USER, address_of
from ...drivers.player import Moment
from ...drivers.views import functions_behind
from ...services.tables import choices
from ..constants import compared_near
from ..coverage import SAME_FILE, Edge
from . import documents
from .boundaries import looks_random
from .resources import Resources, with_shown
from .visits import Visit, Visitor
from .words import tagged

# Gives the value for a slot that has none.
Filler = Callable[[Slot], "Value | None"]

_MAX_PATH_TRIES = 3
_MAX_ROUNDS = 10
_MAX_GUESSES = 12
_MAX_GUESSES_NEAR = 60
# Of processor time, for the guesses at one request.
_SECONDS, _SECONDS_NEAR = 0.4, 3.0
_MAX_CONSTANTS = 12
_MAX_SHOWN = 2
_SENT_BY_USERS = ("query", "form", "json", "file", "file_name", "body")


def usual_value(where: Slot) -> Value | None:
    return next(iter(asked.suggestions.get(where, ())), None) or samples.for_slot(where)


def own_value(where: Slot) -> Value | None:
    """For somebody who is signed in, and is asked for their password, or for a new one twice."""
    return Value(PASSWORD) if "passw" in where.name.lower() else usual_value(where)


class Solver:
    """For one request, from one moment. The application is left as the best attempt left it."""

    def __init__(self, visitor: Visitor, resources: Resources, moment: Moment, fill: Filler = usual_value) -> None:
        self._visitor, self._resources, self._moment, self._fill = visitor, resources, moment, fill
        self._untried: dict[Slot, Iterator[Callable[[Step], Step]]] = {}
        self._offered: set[Slot] = set()
        self._last: Visit | None = None
        # The code that the attempts have run, and the last that added to it.
        self._edges: set[Edge] = set()
        self._asked: set[Slot] = set()
        self._newest: Visit | None = None
        self._is_thorough = self.has_searched = False

    def attempt(self, step: Step) -> Visit:
        self._visitor.player.go_to(self._moment)
        visit = self._last = self._visitor.visit(step)
        visit.refused += [where for where in _complaints(visit) if where not in visit.refused]
        newest = self._newest
        has_more = (
            newest
            and visit.asked
            and len(step.values) > len(newest.step.values)
            and visit.trace.edges >= newest.trace.edges
        )
        has_more = has_more or not set(visit.asked) <= self._asked
        self._asked.update(visit.asked)
        if newest is None or has_more or not visit.trace.edges <= self._edges:
            self._newest = visit
            self._edges |= visit.trace.edges
        return visit

    def solve(self, step: Step, is_turned_away: Callable[[Visit], bool], *, is_thorough: bool = False) -> Visit:
        """If thorough, it also tries the code's own constants on the checks before a goal."""
        self._is_thorough = is_thorough
        best = self._with_path(self._with_declared(step))
        if not (is_turned_away(best) or (best.code in (404, 405) and "<" in step.path and not best.distances)):
            best = self._corrected(best)
            if self._is_stuck(best):
                best = self._guessed(best)
        return best if best is self._last else self.attempt(best.step)

    def with_all_asked(self, step: Step) -> Step:
        for _ in range(_MAX_ROUNDS):
            step, before = self._with_asked(self.attempt(step)), step
            if step == before:
                break
        return step

    def _with_declared(self, step: Step) -> Step:
        has_body = any(where.kind in ("form", "file", "json") for where in (*step.values, *step.taken))
        for where, value in self._visitor.table.samples(step.method, step.path).items():
            # An optional parameter mostly filters, and would hide what there is to see.
            is_wanted = where.kind in _SENT_BY_USERS and not has_body and where.kind != "query"
            if is_wanted and where not in step.values and where not in step.taken:
                own = self._fill(where)
                if own is not None:
                    step = step.put(where, own if own.text in OWN_TEXTS else tagged(value))
        return step

    def _with_path(self, step: Step) -> Visit:
        declared = self._visitor.table.samples(step.method, step.path)
        missing = [where for where in declared if where.kind == "path" and where not in {*step.values, *step.taken}]
        shown = {where: self._resources.for_slot(step, where)[: _MAX_PATH_TRIES - 1] for where in missing}
        ranks = range(1 + max(map(len, shown.values()), default=0))
        tries = [(rank, False) for rank in ranks]
        # Few routes say that a variable is a number, and the first thing of each kind mostly has this one.
        tries[1:1] = [(0, True)] * any(has_word(declared[where].text) and not shown[where] for where in missing)
        best: Visit | None = None
        for rank, is_number in tries:
            filled = step
            for where in missing:
                one = shown[where][rank] if rank < len(shown[where]) else None
                if one is None:
                    usual = declared[where]
                    filled = filled.put(where, Value("1") if is_number and has_word(usual.text) else tagged(usual))
                elif one.text.isdecimal() and one.source.step.method == "GET":
                    filled = filled.put(where, Value(one.text))
                else:
                    filled = with_shown(filled, where, one.text, one.source, one.name)
            visit = self.attempt(filled)
            best = visit if best is None or (visit.progress, visit.lacks_rows) > (best.progress, False) else best
            if visit.code not in (403, 404, 500) or visit.lacks_rows:
                break
        assert best is not None
        return best

    def _is_near(self, visit: Visit) -> bool:
        """Whether it ran a goal's function, and brought none of our words to a sink that wants them."""
        return self._is_thorough and any(
            0 < distance < SAME_FILE
            or (distance == 0 and goal.needs_input and not (has_word(visit.texts[goal]) or visit.echoes_at(goal)))
            for goal, distance in visit.distances.items()
        )

    def _is_stuck(self, visit: Visit) -> bool:
        is_idle = not (visit.is_accepted and (visit.written or visit.has_changed_session or visit.texts))
        return self._is_near(visit) or (visit.step.method != "GET" and is_idle and visit.code not in (404, 405))

    def _corrected(self, best: Visit) -> Visit:
        """Each round changes all that was refused, or adds all that was asked for."""
        visit = best
        for _ in range(_MAX_ROUNDS):
            step = visit.step
            for where in visit.refused:
                step = self._next_value(step, where, visit)
            if step == visit.step and any(where in asked.closed for where in visit.refused):
                break
            if step == visit.step:
                step = self._with_asked(visit)
            if step == visit.step:
                visit, step = best, self._with_asked(best)
            if step == visit.step:
                break
            visit = self.attempt(step)
            # Keys that were only read from the source stay only if they change something.
            is_as_good = visit.progress == best.progress and bool(visit.asked)
            best = visit if visit.progress > best.progress or is_as_good else best
        return best

    def _with_asked(self, visit: Visit) -> Step:
        step = visit.step
        is_at_goal = any(distance < SAME_FILE for distance in visit.distances.values())
        has_form = any(where.kind == "form" for where in step.values)
        is_done = visit.is_accepted and (step.method == "GET" or has_form) and not is_at_goal
        # A link may store what it is given before it leads on.
        may_store = step.method == "GET" and visit.code >= 300 and bool(visit.written or visit.has_changed_session)
        if is_done and not may_store:
            return step
        declared = self._visitor.table.samples(step.method, step.path)
        wanted = [where for where in (*declared, *visit.asked, *self._looked_up(visit)) if where not in self._offered]
        for where in wanted:
            is_new = where not in step.values and where not in step.taken and where.kind in _SENT_BY_USERS
            is_new &= where != Slot("json", "") or all(one.kind != "json" for one in step.values)
            has_room = Case(step.values).accepts(where)
            if not is_new or (step.method == "GET" and where.kind != "query"):
                continue
            # A body of another kind is tried once this kind has nothing more to offer.
            if not has_room and (visit.is_accepted or step != visit.step):
                continue
            self._offered.add(where)
            if (value := self._fill(where)) is not None and (where not in asked.closed or asked.suggestions[where]):
                value = value if value.text in OWN_TEXTS else declared.get(where, value)
                kept = Case(step.values).put(where, tagged(value)).values
                step = _with_values(step, kept)
                for one in self._resources.for_slot(step, where)[:1] if value.text not in OWN_TEXTS else ():
                    if one.name == where.name and looks_random(one.text):
                        step = with_shown(step, where, one.text, one.source, one.name)
        return step

    def _looked_up(self, visit: Visit) -> Iterator[Slot]:
        """Where the framework's requests are not watched, the keys in the view and in the goals' functions."""
        step, route = visit.step, self._visitor.table.route(visit.step.method, visit.step.path)
        for code in visit.trace.functions if visit.distances else ():
            for where, text in key_names.pairs_in(code).items():
                asked.suggestions[where] = [Value(text)]
                yield where
        if visit.asked or self._visitor.player.application.watches_request or (route and route.fixed):
            return
        views = functions_behind(route.handler, set()) if route and route.handler else None
        for code in visit.trace.functions:
            if not views or f"{workspace.relative(code.co_filename)}:{code.co_name}" in views:
                yield from key_names.slots_in(code, step.method != "GET", only_in_requests=not views)

    def _next_value(self, step: Step, where: Slot, visit: Visit) -> Step:
        is_from_page = where in step.taken and where not in self._untried
        if is_from_page or step.values.get(where, Value("")).text in OWN_TEXTS:
            return step
        self._offered.add(where)
        if where in asked.closed and not asked.suggestions.get(where):
            return step.without(where)
        changes = self._untried.setdefault(where, self._changes(step, where, visit))
        return next((changed for change in changes if (changed := change(step)) != step), step)

    def _changes(self, step: Step, where: Slot, visit: Visit) -> Iterator[Callable[[Step], Step]]:
        def putting(value: Value) -> Callable[[Step], Step]:
            return lambda step: _with_values(step, Case(step.values).put(where, tagged(value)).values)

        is_given = where in step.values
        if where in asked.closed:
            # Its choices may depend on another field, and so change from one attempt to the next.
            for rank in (0, 0, 1, 2):
                yield from map(putting, asked.suggestions.get(where, [])[rank : rank + 1])
            yield lambda step: step.without(where)
            return
        if not is_given and (first := self._fill(where)) is not None:
            declared = self._visitor.table.samples(step.method, step.path)
            yield putting(first if first.text in OWN_TEXTS else declared.get(where, first))
        yield from map(putting, asked.suggestions.get(where, ()))
        yield from (putting(Value(text)) for text in _database_choices(visit, where))
        for one in self._resources.for_slot(step, where)[:_MAX_SHOWN]:
            yield lambda step, one=one: with_shown(step, where, one.text, one.source, one.name)  # type: ignore[misc]
        yield from map(putting, documents.named_like(where)) if self._is_near(visit) else ()
        if is_given and where in visit.refused:
            # An optional field that refuses a word often wants the id of another thing.
            yield from () if asked.suggestions.get(where) or where.kind.startswith("file") else (putting(Value("1")),)
            yield lambda step: step.without(where).without(Slot("file", where.name))
        if is_given and not visit.refused and (text := step.values[where].text).strip() and not has_word(text):
            # A query or an expression may take one more word, and no other text at all.
            yield from [putting(Value(f"{text} {HARMLESS}"))] if " " in text else ()
        said = visit.response.body if visit.response.body[:1] in "{[" and visit.code in (400, 422) else ""
        yield from (
            putting(Value(text)) for text in list(dict.fromkeys(re.findall(r"'([\w-]{1,30})'", said)))[:_MAX_SHOWN]
        )
        if re.search("mail|user|login", where.name):
            yield putting(Value(address_of(USER) if "mail" in where.name else USER))
        if where.kind in ("file", "body"):
            keys = [key for code in visit.trace.functions for _, key in key_names.lookups_in(code) if key != where.name]
            yield from map(putting, samples.documents(keys[-_MAX_GUESSES:]))
        elif where.kind != "file_name":
            yield from (
                putting(Value(text))
                for text in compared_near(visit.trace, where.name.rpartition(".")[2])[:_MAX_CONSTANTS]
            )
        yield from map(putting, samples.of_any_type(where))

    def _guessed(self, best: Visit) -> Visit:
        """Nothing says what is wrong, so one slot is changed at a time, in the attempt that last ran new code."""
        base, slots, guesses = None, list[Slot](), 0
        started = self._visitor.seconds
        while self._is_stuck(best) and guesses < (_MAX_GUESSES_NEAR if self._is_near(best) else _MAX_GUESSES):
            if self._visitor.seconds - started > (_SECONDS_NEAR if self._is_near(best) else _SECONDS):
                break
            if base is not (newest := self._newest if self._is_near(best) else best) and newest is not None:
                # What the code asked for last is what it checked last.
                base, slots = newest, [one for one in reversed(newest.step.values) if _can_be_guessed(one, newest.step)]
                self._untried.clear()
            if base is None or not slots or base.refused:
                break
            where = slots.pop(0)
            step = self._next_value(base.step, where, base)
            if step != base.step:
                guesses += 1
                self.has_searched |= self._is_near(best)
                slots.append(where)
                visit = self.attempt(step)
                visit = self._corrected(visit) if visit is self._newest else visit
                best = visit if visit.progress > best.progress else best
        return best


def _can_be_guessed(where: Slot, step: Step) -> bool:
    """An object has no value of its own once it has members."""
    is_parent = any(
        one.kind == "json" and one != where and one.name.startswith(where.name + "." * bool(where.name))
        for one in step.values
    )
    return where.kind != "path" and not (where.kind == "json" and (is_parent or not where.name))


def _database_choices(visit: Visit, where: Slot) -> list[str]:
    """After a write that failed, what an enum or a foreign key would take in place of the value that was sent."""
    if visit.code < 400 or not visit.written or where.kind == "path" or where not in visit.step.values:
        return []
    taken = choices.for_parameter(where.name.rpartition(".")[2], visit.written)
    return [] if visit.step.values[where].text in taken else taken[:_MAX_SHOWN]


def _with_values(step: Step, values: dict[Slot, Value]) -> Step:
    taken = {where: one for where, one in step.taken.items() if where not in values and Case(values).accepts(where)}
    return replace(step, values=values, taken=taken)


def _complaints(visit: Visit) -> Iterator[Slot]:
    """The slots that an API's refusal names: as its keys, in its text, or as pydantic's `loc`."""
    yield from (where for where in visit.step.values if _database_choices(visit, where))
    if visit.code not in (400, 422) or visit.response.body[:1] not in ("{", "["):
        return
    names = set(re.findall(r"\w+", visit.response.body))
    with contextlib.suppress(ValueError, KeyError, TypeError, IndexError):
        for place in (one["loc"] for one in json.loads(visit.response.body)["detail"]):
            name = ".".join("0" if isinstance(key, int) else key for key in place[1:])
            given = [where for where in visit.step.values if where.name == name]
            yield from given or [Slot({"body": "json"}.get(place[0], place[0]), name)]
        return
    known = dict.fromkeys((*visit.step.values, *visit.asked))
    yield from (
        where for where in known if where.name.removesuffix(".0").rpartition(".")[2] in names and where.kind != "path"
    )
