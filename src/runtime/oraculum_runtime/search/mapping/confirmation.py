"""Does what the mail to a new account asks: follows its link, or sends its code back."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from ...core.inputs import Slot, Value
from ...core.scenario import ADMIN, Step
from ...drivers import pages, samples
from ...drivers.identity import OWN_TEXTS
from ...drivers.session import CSRF_NAME
from . import doors, forms
from .letters import CONFIRMS, Letter, Secret
from .solver import Solver
from .visits import Visit
from .world import World

_HOLDS_SECRET = re.compile(r"token|code|key|otp|pin$|secret|hash|signature", re.IGNORECASE)
_HOLDS_ID = re.compile(r"^(uid\w*|(user_?)?(id|pk))$", re.IGNORECASE)
_IS_ANOTHER_MATTER = re.compile("resend|request|password|reset|deactivat|invalidat|[/_-]token/verify", re.IGNORECASE)
_MAX_LINKS = 4
_MAX_SECRETS = 3
_MAX_ROUTES = 4
_MAX_REDIRECTS = 2

# Visits that have just been made, one after another.
Way = list[Visit]


def confirm(world: World, name: str, signed_up: Visit) -> bool:
    """Keeps the steps of the first way that is seen to work, and says whether there was one.

    Failing that it keeps the first that is accepted. A flag in memory, or in a table that every page writes to, is
    not seen to change.
    """
    actor = signed_up.step.actor
    world.return_to_kept()
    letter = Letter(world, actor, [])
    ways = _Ways(world, letter, name)
    unsure: Way = []
    for way in itertools.chain(ways.by_link(), ways.by_code(signed_up)):
        if way[-1].is_accepted and (any(one.written for one in way) or ways.is_told_from_wrong(way)):
            _keep(world, letter, way)
            return True
        if not unsure and way[-1].is_accepted:
            unsure = way
    if unsure:
        _keep(world, letter, unsure)
    world.return_to_kept()
    return False


def _keep(world: World, letter: Letter, way: Way) -> None:
    world.return_to_kept()
    steps = [replace(one.step, is_setup=one.step.actor == ADMIN) for one in (letter.visit, *way)]
    for step in steps:
        world.visitor.visit(step)
    world.keep(steps)


class _Ways:
    """Each starts from the kept state."""

    def __init__(self, world: World, letter: Letter, name: str) -> None:
        self._world, self._letter, self._actor = world, letter, letter.visit.step.actor
        self._fill = doors.typing_as(name, by_address=False)
        self._secrets = list(itertools.islice(letter.secrets(), _MAX_SECRETS))

    def by_link(self) -> Iterator[Way]:
        for link in itertools.islice(self._letter.links(), _MAX_LINKS):
            self._world.return_to_kept()
            way = [self._visit(link)]
            while not way[-1].written and len(way) <= _MAX_REDIRECTS and (target := self._redirect_of(way[-1])):
                way.append(self._visit(target))
            # So that a mail program which opens every link confirms nothing, the page may have a button.
            for step in () if way[-1].written else self._own_forms(way[-1]):
                yield [*way, self._visit(step)]
            yield way

    def by_code(self, signed_up: Visit) -> Iterator[Way]:
        """On the page that the sign-up leads to, or else at the routes that are named for it."""
        table = self._world.table
        named = [one for one in table.routes if CONFIRMS.search(one.path) and not _IS_ANOTHER_MATTER.search(one.path)]
        named = sorted(named, key=lambda one: len(one.path))[:_MAX_ROUTES]
        plain = [Step(self._actor, "GET", one.path) for one in named if "GET" in one.methods and "<" not in one.path]
        for secret in self._secrets:
            for start in filter(None, (self._redirect_of(signed_up), *plain)):
                self._world.return_to_kept()
                page = self._visit(start.again())
                for step in self._own_forms(page):
                    if sent := self._with_secret(step, secret):
                        yield [page, self._visit(sent)]
            for route in named:
                for method in (one for one in ("POST", "PUT", "PATCH", "GET") if one in route.methods):
                    if sent := self._with_secret(self._with_fields(Step(self._actor, method, route.path)), secret):
                        self._world.return_to_kept()
                        yield [self._visit(sent)]

    def is_told_from_wrong(self, way: Way) -> bool:
        """Whether its last request is refused without what the mail said."""
        last, key = way[-1].step, self._letter.visit.step.key
        wrong = last
        for where in (where for where, taken in last.taken.items() if taken.step == key):
            wrong = wrong.put(where, Value("000000"))
        if wrong is last or last.method == "GET":
            return False
        self._world.return_to_kept()
        steps = [*(one.step for one in way[:-1]), wrong.again()]
        return [self._world.visitor.visit(step) for step in steps][-1].code >= 400

    def _visit(self, step: Step) -> Visit:
        visit = self._world.visitor.visit(step)
        self._world.remember(visit)
        return visit

    def _redirect_of(self, visit: Visit) -> Step | None:
        location = visit.response.header("location")
        step = forms.step_to(location, "GET", visit, self._world.table) if location else None
        return forms.bound(step, visit) if step else None

    def _own_forms(self, page: Visit) -> Iterator[Step]:
        """The first that is not the site's search or sign-in, filled in. Only one can follow from the page's state."""
        for form in pages.parse(page.response.body).forms:
            step = next(forms.submissions(form, page, self._world.table, fills_all=False), None)
            if step is None or step.method == "GET" or doors.is_for_signing_in(step.path):
                continue
            if not form.action or step.path == page.step.path or CONFIRMS.search(step.path):
                yield doors.filled(step, form, self._fill)
                return

    def _with_fields(self, step: Step) -> Step:
        world = self._world
        solver = Solver(world.visitor, world.resources, world.moment, self._fill)
        for where, value in world.table.samples(step.method, step.path).items():
            step = step.put(where, own if (own := self._fill(where)) and own.text in OWN_TEXTS else value)
        starts = (step, step.put(Slot("json", ""), samples.SOME_OBJECT))
        filled = (solver.with_all_asked(start) for start in starts[: 1 + (step.method != "GET")])
        return next((one for one in filled if any(map(_holds_secret, one.values))), step)

    def _with_secret(self, step: Step, secret: Secret) -> Step | None:
        """None if no field is for it."""
        has_place = False
        for where, value in step.values.items():
            name = where.name.rpartition(".")[2]
            text = secret.beside.get(name) or (secret.beside.get("id") if _HOLDS_ID.search(name) else None)
            text = text or (secret.text if _holds_secret(where) else None)
            if text and value.text not in OWN_TEXTS:
                taking = self._letter.put(step, where, text)
                has_place |= text == secret.text and taking is not None
                step = taking or step.put(where, Value(text))
                if taking and "literal" in value.encodings and text.isdecimal():
                    step = replace(step, taken={**step.taken, where: step.taken[where]._replace(is_literal=True)})
        return step if has_place else None


def _holds_secret(where: Slot) -> bool:
    return where.kind != "header" and bool(_HOLDS_SECRET.search(where.name)) and not CSRF_NAME.search(where.name)
