"""Gets each actor an account and a session: by the application's own pages if it can, or else as an operator would."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...core.inputs import Case, Value
from ...core.markers import FOUNDER, HARMLESS
from ...core.scenario import ACCOUNT, ADMIN, ANONYMOUS, USER, Step, Taken
from ...drivers import accounts, key_names
from ...drivers.identity import NAMES, PASSWORD
from ...drivers.player import text_of_reply
from ...drivers.session import TOKEN_NAME, configured_login
from . import doors, forms
from .boundaries import taken_from
from .confirmation import confirm
from .doors import Door
from .visits import Visit
from .words import tagged
from .world import World

_SCHEMES = ("Bearer ", "Token ", "JWT ", "")
_MAX_CLOSED = 10
_MAX_LOOKED_AT = 16
_MAX_REDIRECTS = 3


class Enrolment:
    def __init__(self, world: World, likely: list[Step]) -> None:
        """`likely` are requests that may need an account."""
        self._world, self._likely = world, likely[:_MAX_LOOKED_AT]
        self._has_session: dict[str, bool] = {ANONYMOUS: True}
        # For each actor that has been asked for, what was added to sign it in. None if it got no account.
        self.steps_of: dict[str, list[Step] | None] = {}
        self._has_founder = self._is_founder_in_charge = False
        self._founders_door: Door | None = None
        self._doors: list[Door] = []
        self._opened: set[Door] = set()
        # Requests that turn a stranger away, and how.
        self._closed: list[Visit] = []
        self._look_around()

    def _look_around(self) -> None:
        world, visits = self._world, []
        for step in self._likely:
            world.return_to_kept()
            visits.append(world.visitor.visit(step))
        refused = [one for one in visits if one.code in (301, 302, 303, 307, 401, 403)]
        self._doors = doors.find(
            world, [Step(ANONYMOUS, "GET", "/"), *(one.step for one in refused[:2] if one.step.method == "GET")]
        )
        self._closed = [one for one in refused if self.is_turned_away(one) and one.step.path not in self.paths][
            :_MAX_CLOSED
        ]

    @property
    def paths(self) -> set[str]:
        return {path for door in self._doors for path in (door.path, door.page and door.page.path) if path}

    def is_turned_away(self, visit: Visit) -> bool:
        location = visit.response.header("location") or ""
        target = forms.step_to(location, "GET", visit, self._world.table, any_host=True) if location else None
        is_to_door = target is not None and (target.path in self.paths or re.search("log-?in|sign-?in", target.path))
        return visit.code in (401, 403) or (bool(is_to_door) and not visit.written)

    def has_session(self, actor: str) -> bool:
        """Gets one, the first time that it is asked."""
        if actor not in self._has_session:
            before = {step.key for step in self._world.steps}
            self._has_session[actor] = self._get_user() if actor == USER else self._get_administrator()
            if self._has_session[actor]:
                self._open_front_page(actor)
            added = [step for step in self._world.steps if step.key not in before]
            self._world.signing_in |= {step.key for step in added}
            self.steps_of[actor] = added if self._has_session[actor] else None
            self._world.return_to_kept()
        return self._has_session[actor]

    def _get_user(self) -> bool:
        if configured_login:
            return self._by_operator(Step(USER, ACCOUNT, accounts.SETTINGS), needs_sign_in=False)
        # The first to sign up often becomes the administrator, so somebody else does that.
        front = self._front_door()
        self._has_founder = self._sign_up(ADMIN, FOUNDER)
        if self._has_founder and (front != self._front_door() or front in self.paths):
            paths = self.paths
            self._look_around()
            self._is_founder_in_charge = bool(paths - self.paths)
        return (self._has_founder and self._sign_up(USER, NAMES[USER])) or self._from_operator(USER)

    def _front_door(self) -> str:
        self._world.return_to_kept()
        visit = self._world.visitor.visit(Step(ANONYMOUS, "GET", "/"))
        target = forms.step_to(visit.response.header("location") or "/", "GET", visit, self._world.table)
        return target.path if target else "/"

    def _get_administrator(self) -> bool:
        self.has_session(USER)
        if self._is_founder_in_charge and self._sign_in(ADMIN, FOUNDER):
            return True
        return self._from_operator(ADMIN) or (self._has_founder and self._sign_in(ADMIN, FOUNDER))

    def _sign_up(self, actor: str, name: str) -> bool:
        world = self._world
        for door in (door for door in self._doors if door.signs_up):
            before, visit = doors.knock(world, door, actor, name)
            if actor == USER:
                world.offer(visit, before)
            if not (visit.is_accepted and (visit.written or visit.is_mailed) and doors.has_password(visit.step)):
                # A sign-up that works only once was a first-run form.
                self._is_founder_in_charge |= door == self._founders_door
                continue
            if actor == ADMIN:
                self._founders_door = door
            steps, moment = world.steps, world.moment
            world.remember(visit)
            world.keep(replace(one, is_setup=actor == ADMIN) for one in (*before, visit.step))
            is_confirmed = not visit.is_mailed or confirm(world, name, visit)
            if actor == ADMIN:
                return True
            if self._sign_in(actor, name):
                # A link may work only for somebody who is signed in.
                if not is_confirmed:
                    confirm(world, name, visit)
                return True
            world.return_to_kept()
            if self._opens_more(actor) and self._closed:
                return True
            world.steps, world.moment = steps, moment
        return False

    def _from_operator(self, actor: str) -> bool:
        world, has_door = self._world, any(not door.signs_up for door in self._doors)
        start, partial = (world.steps, world.moment), None
        for step in accounts.to_sign_in_with(world.player.application, actor) if has_door else ():
            if self._by_operator(step, needs_sign_in=True):
                world.return_to_kept()
                if not self.is_turned_away(world.visitor.visit(Step(actor, "GET", "/"))):
                    return True
                # Even the front page turns it away, so it may lack something that another way would give it.
                partial = partial or (world.steps, world.moment)
                world.steps, world.moment = start
        world.steps, world.moment = partial or start
        return partial is not None or self._by_operator(Step(actor, ACCOUNT, accounts.SESSION), needs_sign_in=False)

    def _by_operator(self, step: Step, *, needs_sign_in: bool) -> bool:
        world = self._world
        steps, moment = world.steps, world.moment
        world.return_to_kept()
        if world.visitor.visit(step).error is None:
            world.keep([step])
            if not needs_sign_in or self._sign_in(step.actor, NAMES[step.actor]):
                return True
        world.steps, world.moment = steps, moment
        return False

    def _sign_in(self, actor: str, name: str) -> bool:
        """By every door that opens something, since pages and an API may each have their own."""
        world, has_opened = self._world, False
        # One that has let somebody in is the likeliest to do so again.
        for door in sorted((one for one in self._doors if not one.signs_up), key=lambda one: one not in self._opened):
            for by_address in (False, True):
                before, visit = doors.knock(world, door, actor, name, by_address=by_address, is_fresh=not has_opened)
                if visit.code < 400 and doors.has_password(visit.step) and self._keep_if_it_opens(before, visit):
                    has_opened = True
                    self._opened.add(door)
                    break
                if not any(value.text == name for value in visit.step.values.values()):
                    break
            world.return_to_kept()
            if has_opened and not any(self._replay(one, actor).code == 401 for one in self._closed):
                return True
        return has_opened

    def _keep_if_it_opens(self, before: list[Step], visit: Visit) -> bool:
        world, step = self._world, visit.step
        answer = self._answer(visit)
        wrong = {
            where: Value("Wrong-passphrase-2") if value.text == PASSWORD else value
            for where, value in step.values.items()
        }
        if self._answer(self._play([*before, replace(step, values=wrong)])) == answer:
            return False
        # Where it sends those who have signed in is likelier than any other page to be theirs.
        if home := forms.step_to(visit.response.header("location") or "/", "GET", visit, world.table):
            shown = self._play([replace(home, actor=ANONYMOUS)])
            self._closed[:0] = [shown] if self.is_turned_away(shown) else []
        for keeps in self._ways_to_send_token(visit):
            signed_in = self._play([*before, replace(step, keeps=keeps)])
            moment = world.player.now()
            if self._opens_more(step.actor):
                world.player.go_to(moment)
                world.offer(signed_in, before)
                world.remember(signed_in)
                self._offer_with_query(before, signed_in)
                world.player.go_to(moment)
                world.keep([*before, signed_in.step])
                return True
        return False

    def _offer_with_query(self, before: list[Step], signed_in: Visit) -> None:
        """Only a sign-in that works comes to the code which reads where to go next."""
        step = signed_in.step
        for where in signed_in.asked if signed_in.distances else ():
            if (
                where.kind in ("query", "form")
                and where not in {*step.values, *step.taken}
                and Case(step.values).accepts(where)
            ):
                self._world.offer(self._play([*before, step.put(where, tagged(Value(f"/{HARMLESS}"))).again()]), before)

    def _play(self, steps: list[Step]) -> Visit:
        self._world.return_to_kept()
        return [self._world.visitor.visit(step) for step in steps][-1]

    def _answer(self, visit: Visit) -> object:
        """A refusal may set cookies too."""
        cookies = sorted(self._world.player.sessions[visit.step.actor].cookies)
        return (
            visit.code,
            visit.response.header("location"),
            cookies,
            bool(_token_in(visit)),
            "true" in visit.response.body[:40],
        )

    def _ways_to_send_token(self, visit: Visit) -> Iterator[dict[str, Taken]]:
        name, token = _token_in(visit) or ("", "")
        taken = taken_from(visit.step, text_of_reply(visit.response), token, name) if token else None
        if taken is not None:
            yield from ({"Authorization": taken._replace(prefix=scheme)} for scheme in _SCHEMES)
            looked_up = (
                where
                for one in self._closed
                for code in one.trace.functions
                for where in key_names.slots_in(code, False)
            )
            asked = [*(where for one in self._closed for where in one.asked), *looked_up]
            headers = dict.fromkeys(where.name for where in asked if where.kind == "header")
            yield from ({header: taken} for header in headers if re.search("auth|token|key", header.lower()))
        yield {}

    def _opens_more(self, actor: str) -> bool:
        """An account may lack the rights for one or two requests, but hardly for more."""
        moment = self._world.player.now()
        for closed in self._closed:
            self._world.player.go_to(moment)
            visit = self._replay(closed, actor)
            if (visit.code, visit.response.header("location")) != (closed.code, closed.response.header("location")):
                if visit.code not in (401, 422) or closed.code == 401 != visit.code:
                    return True
        return not self._closed or (len(self._closed) < 3 and all(one.code != 401 for one in self._closed))

    def _replay(self, closed: Visit, actor: str) -> Visit:
        return self._world.visitor.visit(replace(closed.step, actor=actor))

    def _open_front_page(self, actor: str) -> None:
        """Signing in often changes the CSRF token, and a page then shows the new one."""
        world, step = self._world, Step(actor, "GET", "/")
        world.return_to_kept()
        for _ in range(_MAX_REDIRECTS):
            visit = world.visitor.visit(step)
            following = forms.step_to(visit.response.header("location") or "/", "GET", visit, world.table)
            if not 300 <= visit.code < 400 or following is None:
                break
            step = following
        if visit.code == 200 and world.player.sessions[actor].csrf_token:
            world.keep([step])


def _token_in(visit: Visit) -> tuple[str, str] | None:
    with contextlib.suppress(ValueError, AttributeError):
        data: Any = json.loads(visit.response.body)
        for members in (data, *(inner for inner in data.values() if isinstance(inner, dict))):
            for key, text in members.items():
                if TOKEN_NAME.fullmatch(key) and isinstance(text, str) and text:
                    return key, text
    return None
