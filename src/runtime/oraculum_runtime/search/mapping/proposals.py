"""Tries the requests that the project's tests sent. They only propose: each is played on the deployed application."""

from __future__ import annotations

import re
from dataclasses import replace

from ...core.inputs import Slot, Value
from ...core.markers import HARMLESS, has_word
from ...core.scenario import ADMIN, ANONYMOUS, ROWS, USER, Step
from ...drivers import pages
from ...drivers.identity import NAMES, PASSWORD, address_of
from ...drivers.player import Moment, text_of_reply
from ...drivers.route_table import ends_session
from ...drivers.session import CSRF_NAME
from ...services.fixture_tables import Fixtures
from ...services.tables.schema import is_password
from ..coverage import FAR, SAME_FILE
from . import addresses
from .crawler import Crawler
from .resources import with_shown
from .solver import Solver
from .visits import Visit
from .words import tagged

_FREE_TEXT = re.compile(
    r"title|name|text|body|comment|description|content|message|note|summary|subject|label", re.IGNORECASE
)
_PROSE = re.compile(r"[^\W\d][\w ,.!?'-]*")
_LOGIN = re.compile(r"user|login|mail|^name$", re.IGNORECASE)
_MAX_OTHER_PAGES = 40


def play(crawler: Crawler, proposals: list[list[Step]]) -> None:
    """What they leave unreached is crawled for again, with the rows and the parameters that they have shown."""
    world, goals = crawler.world, crawler.world.visitor.goals
    trials = [_Trial(crawler, steps) for steps in proposals if steps and steps[-1].is_request]
    for trial in trials:
        trial.run()
    wanted = [goal for goal in goals if not goal.is_settled]
    rows = next((one.rows for one in trials if one.rows and one.has_loaded_rows), None)
    strays = [one.last for one in trials if one.last and one.last.method == "GET" and one.is_stray]
    if not wanted or not (rows or strays):
        return
    if rows:
        world.return_to_kept()
        world.visitor.visit(rows)
        world.keep([rows])
    crawler.run()
    for stray in strays:
        _carry_to_other_pages(crawler, stray)


def _carry_to_other_pages(crawler: Crawler, stray: Step) -> None:
    """The test's page is not there, but middleware reads the same parameters on every page."""
    world = crawler.world
    carried = {where: value for where, value in stray.values.items() if where.kind in ("query", "header")}
    others = sorted(crawler.answered_pages, key=lambda step: -sum(where.kind == "query" for where in step.values))
    for page in others[:_MAX_OTHER_PAGES] if carried else ():
        if all(goal.is_settled for goal in world.visitor.goals):
            return
        own = {where: _appended(value) for where, value in page.values.items() if where.kind == "query"}
        for changes in ({}, own) if own else ({},):
            world.return_to_kept()
            world.offer(world.visitor.visit(replace(page, values={**page.values, **changes, **carried}).again()))


def _nearness(visit: Visit) -> int:
    return sum(FAR - distance for distance in visit.distances.values())


class _Trial:
    """One proposal, with ever more taken for granted until it runs a goal."""

    def __init__(self, crawler: Crawler, steps: list[Step]) -> None:
        self._world, self._enrolment, self._visitor = crawler.world, crawler.enrolment, crawler.world.visitor
        self.rows = next((step for step in steps if step.method == ROWS), None)
        requests = [step for step in steps if step.is_request and (step is steps[-1] or not ends_session(step.path))]
        self._requests = [self._as_ours(addresses.routed(step, self._world.table)) for step in requests]
        self.has_loaded_rows = self.is_stray = False
        self.last: Step | None = None

    def _as_ours(self, step: Step) -> Step:
        passwords = {where: Value(PASSWORD) for where in step.values if is_password(where.name)}
        if not passwords:
            return step
        values = {**step.values, **passwords}
        if step.path in self._enrolment.paths and len(passwords) == 1 and self._enrolment.has_session(USER):
            for where in (where for where in step.values if _LOGIN.search(where.name) and where not in passwords):
                values[where] = Value(address_of(NAMES[USER]) if "@" in values[where].text else NAMES[USER])
        return replace(step, values=values)

    def run(self) -> None:
        for least in (ANONYMOUS, USER, ADMIN):
            if not self._enrolment.has_session(least):
                continue
            requests = [replace(step, actor=self._actor(step.actor, least)) for step in self._requests]
            visit = self._play(requests, None)
            # A line may run for a missing row too, but then nothing of interest comes to it.
            if self.rows and not (visit.texts and visit.is_accepted):
                visit = self._play(requests, self.rows)
            self.last, self.is_stray = requests[-1], visit.code == 404 and not visit.texts
            if visit.texts or not self._enrolment.is_turned_away(visit):
                return

    def _actor(self, proposed: str, least: str) -> str:
        """How a test signs in cannot always be seen."""
        order = (ANONYMOUS, USER, ADMIN)
        wanted = order[: 1 + max(order.index(proposed), order.index(least))]
        return next(actor for actor in reversed(wanted) if self._enrolment.has_session(actor))

    def _play(self, requests: list[Step], rows: Step | None) -> Visit:
        """Once with our words in what it writes, to see whether they come back, and once as it is."""
        for _, _, owner in Fixtures.from_text(rows.values[Slot("body", "")].text).owners if rows else ():
            self._enrolment.has_session(owner)
        worded = [_with_words(step) for step in requests]
        visit = self._play_once(worded, rows)
        return (
            self._play_once(requests, rows) if worded != requests and not (visit.texts and visit.is_accepted) else visit
        )

    def _play_once(self, requests: list[Step], rows: Step | None) -> Visit:
        world, played = self._world, list[Step]()
        world.return_to_kept()
        if rows:
            self.has_loaded_rows = bool(self._visitor.visit(rows).written)
            played.append(rows)
        replies: dict[int, Visit] = {}
        for step in requests:
            moment = world.player.now()
            visit = self._send(_with_sources(step, replies), moment)
            if step is requests[-1] and (visit.texts or rows is self.rows):
                visit = self._improved(visit, moment)
            world.remember(visit)
            world.offer(visit, played)
            replies[step.key] = visit
            played.append(visit.step)
        return visit

    def _attempt(self, step: Step, moment: Moment) -> Visit:
        self._world.player.go_to(moment)
        return self._visitor.visit(step)

    def _send(self, step: Step, moment: Moment) -> Visit:
        """Tests turn CSRF checks off, so a form that achieves nothing is sent again with its page's token."""
        visit = self._attempt(step, moment)
        is_form = step.method != "GET" and not any(where.kind in ("json", "body") for where in step.values)
        if not is_form or (visit.is_accepted and (visit.written or visit.texts)):
            return visit
        address = {where: value for where, value in step.values.items() if where.kind == "path"}
        own = Step(
            step.actor, "GET", step.path, address, {key: one for key, one in step.taken.items() if key.kind == "path"}
        )
        for page in (self._attempt(one, moment) for one in (own, Step(step.actor, "GET", "/"))):
            fields = (field for form in pages.parse(page.response.body).forms for field in form.fields)
            if token := next((field for field in fields if CSRF_NAME.search(field.name) and field.value), None):
                self._world.remember(page)
                with_token = self._visitor.visit(
                    with_shown(step, Slot("form", token.name), token.value, page, token.name)
                )
                if with_token.progress >= visit.progress:
                    return with_token
                break
        return self._attempt(step, moment)

    def _improved(self, visit: Visit, moment: Moment) -> Visit:
        if any(where.kind == "form" and CSRF_NAME.search(where.name) for where in visit.step.taken):
            return visit
        if not visit.texts and visit.code != 404 and any(distance < SAME_FILE for distance in visit.distances.values()):
            solved = Solver(self._visitor, self._world.resources, moment).solve(
                visit.step, self._enrolment.is_turned_away
            )
            visit = solved if _nearness(solved) > _nearness(visit) else visit
        # No link can make a victim's browser send a header.
        for where in [where for where in visit.step.values if where.kind == "header"]:
            without = self._attempt(visit.step.without(where), moment)
            visit = without if without.progress[:3] >= visit.progress[:3] and without.texts == visit.texts else visit
        return visit


def _appended(value: Value) -> Value:
    return value if has_word(value.text) else tagged(Value(value.text + " " * (" " in value.text) + HARMLESS))


def _with_words(step: Step) -> Step:
    for where, value in step.values.items() if step.method != "GET" else ():
        is_text = where.kind in ("form", "json") and not value.encodings and _PROSE.fullmatch(value.text)
        has_password = any(is_password(other.name) for other in step.values)
        if is_text and not has_password and (" " in value.text or _FREE_TEXT.search(where.name)):
            step = step.put(where, _appended(value))
    return step


def _with_sources(step: Step, replies: dict[int, Visit]) -> Step:
    """A slot comes with the test's value and with its source. The source counts, if the reply here has it too."""
    taken = {
        where: one
        for where, one in step.taken.items()
        if one.step in replies and one.read(text_of_reply(replies[one.step].response))
    }
    return replace(step, values={where: one for where, one in step.values.items() if where not in taken}, taken=taken)
