"""Finds the requests that take a password: first-run forms, sign-up and sign-in."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from ...core.inputs import Slot, Value
from ...core.scenario import ANONYMOUS, Step
from ...drivers import pages, samples
from ...drivers.identity import PASSWORD, address_of
from ...drivers.views import mentions
from . import forms
from .solver import Solver, usual_value
from .visits import Visit
from .words import tagged
from .world import World

_PASSWORD = re.compile(r"passw|pass_?phrase|pwd|^pass\d?$|^confirm$", re.IGNORECASE)
_LOGIN = re.compile(r"user_?(name|id)?$|login|^name$|nick|handle|ident|account$", re.IGNORECASE)
# These only decide the order in which routes are looked at.
_SIGNS_IN = re.compile(r"log[-_]?in|sign[-_]?in|token|auth(enticate)?/?$|session", re.IGNORECASE)
_SIGNS_UP = re.compile(r"regist|sign[-_]?up|join|set[-_]?up|install|init|users?/?(create|new|add)?/?$", re.IGNORECASE)
_CHANGES_ONE = re.compile("reset|change|forgot|recover|update|delete|confirm|verify|refresh", re.IGNORECASE)
# Asking for more than an ordinary account would be another flaw.
_RANK = re.compile(r"(^|[._])(is_?)?(admin|role|staff|super|group|perm)\w*$", re.IGNORECASE)
_MAX_PAGES = 14
_MAX_DOORS = 8


@dataclass(frozen=True)
class Door:
    path: str
    # The page with its form, if it has one.
    page: Step | None = field(compare=False)
    # Whether it seems to make an account.
    signs_up: bool


def find(world: World, starts: list[Step]) -> list[Door]:
    """From these pages, the pages that they lead to, and the routes whose code speaks of a password."""
    table, doors = world.table, dict[str, Door]()
    plain = [one for one in table.routes if "<" not in one.path and not _CHANGES_ONE.search(one.path)]
    named = [one for one in plain if _SIGNS_IN.search(one.path) or _SIGNS_UP.search(one.path)]
    named.sort(key=lambda one: len(one.path))
    pending = [*starts, *(Step(ANONYMOUS, "GET", one.path) for one in named if "GET" in one.methods)]
    looked_at: set[str] = set()
    while pending and len(looked_at) < _MAX_PAGES:
        step = pending.pop(0)
        if step.path in looked_at or step.taken:
            continue
        looked_at.add(step.path)
        world.return_to_kept()
        visit = world.visitor.visit(step)
        page = pages.parse(visit.response.body)
        for form in page.forms:
            if _has_password(form) and (sent := next(forms.submissions(form, visit, table), None)):
                doors.setdefault(sent.path, Door(sent.path, step, _signs_up(sent.path, form)))
        location = visit.response.header("location")
        links = (
            [location] if location else [one for one in page.links if _SIGNS_IN.search(one) or _SIGNS_UP.search(one)]
        )
        following = [
            replace(one, values={})
            for link in links
            if (one := forms.step_to(link, "GET", visit, table)) and "<" not in one.path
        ]
        pending = [*following, *pending] if location else [*pending, *following]
    for route in sorted(plain, key=lambda one: (one not in named, len(one.path))):
        takes_one = any(_PASSWORD.search(where.name) for where in route.declared) or mentions(route.handler, _PASSWORD)
        # A library's view, or one that leaves the password to a form or a serializer, is known only by its name.
        is_named = re.search(f"({_SIGNS_IN.pattern}|regist|sign[-_]?up)[^/]*/?$", route.path, re.IGNORECASE)
        if "POST" in route.methods and not route.fixed and (takes_one or is_named):
            doors.setdefault(route.path, Door(route.path, None, _signs_up(route.path)))
    kept = [door for door in doors.values() if not _CHANGES_ONE.search(door.path)]
    return sorted(kept, key=lambda door: not (_SIGNS_IN.search(door.path) or _SIGNS_UP.search(door.path)))[:_MAX_DOORS]


def is_for_signing_in(path: str) -> bool:
    return re.search("log[-_]?in|sign[-_]?in", path, re.IGNORECASE) is not None


def _has_password(form: pages.Form) -> bool:
    return form.method != "GET" and any(
        one.kind == "password" or (one.kind == "text" and _PASSWORD.search(one.name)) for one in form.fields
    )


def _signs_up(path: str, form: pages.Form | None = None) -> bool:
    last = path.rstrip("/").rpartition("/")[2]
    if _SIGNS_IN.search(last) or _SIGNS_UP.search(last) or form is None:
        return not _SIGNS_IN.search(last if _SIGNS_UP.search(last) else path)
    typed = [one.kind for one in form.fields if one.kind in ("text", "email", "password")]
    return len(typed) > 2 or typed.count("password") > 1


def knock(
    world: World, door: Door, actor: str, name: str, *, by_address: bool = False, is_fresh: bool = True
) -> tuple[list[Step], Visit]:
    """Gives the steps before the one that sends the password, and that one's visit. Their effects are still there."""
    fill = typing_as(name, by_address=by_address)
    world.return_to_kept()
    page = world.visitor.visit(Step(actor, "GET", door.page.path if door.page else "/", is_fresh=is_fresh))
    world.remember(page)
    step = Step(actor, "POST", door.path)
    for form in pages.parse(page.response.body).forms if door.page else ():
        sent = next(forms.submissions(form, page, world.table, fills_all=False), None)
        if sent is not None and sent.path == door.path and _has_password(form):
            step = filled(sent, form, fill)
            break
    solver = Solver(world.visitor, world.resources, world.player.now(), fill)
    if not door.page and not world.table.samples("POST", door.path):
        step = next((one for one in _bodies(solver, step, fill)), step)
    return [page.step], solver.solve(step, lambda visit: not door.signs_up and has_password(visit.step))


def _bodies(solver: Solver, step: Step, fill: Callable[[Slot], Value | None]) -> Iterator[Step]:
    """Without a form, the code itself shows which fields it reads, one after another."""
    for start in (step, step.put(Slot("json", ""), samples.SOME_OBJECT)):
        step = solver.with_all_asked(start)
        if has_password(step):
            yield step


def has_password(step: Step) -> bool:
    return any(value.text == PASSWORD for value in step.values.values())


def filled(step: Step, form: pages.Form, fill: Callable[[Slot], Value | None]) -> Step:
    for one in form.fields:
        where = Slot("form", one.name)
        if one.kind in ("password", "email", "text") and not one.value:
            own = fill(Slot("form", one.name if one.kind == "text" else one.kind))
            is_own = own is not None and own != usual_value(Slot("form", one.name if one.kind == "text" else one.kind))
            if own is not None and (is_own or "name" in one.name.lower()):
                step = step.put(where, own if is_own else tagged(own))
    return step


def typing_as(name: str, *, by_address: bool) -> Callable[[Slot], Value | None]:
    def fill(where: Slot) -> Value | None:
        field = where.name.rpartition(".")[2]
        if "mail" in field.lower():
            return Value(address_of(name))
        if _PASSWORD.search(field):
            return Value(PASSWORD)
        if _LOGIN.search(field):
            return Value(address_of(name) if by_address else name)
        return None if _RANK.search(field) or where.kind == "query" else usual_value(where)

    return fill
