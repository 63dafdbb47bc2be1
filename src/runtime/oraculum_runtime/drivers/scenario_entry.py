"""Enters a web application by a scenario, one of whose steps carries the input."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from types import CodeType

from ..core import protocol, scenario
from ..core.errors import Blocked
from ..core.inputs import Case, Slot, Value
from ..core.markers import HARMLESS, TAGGED_WORD, has_word
from ..core.observation import Observation, Response
from ..core.scenario import ACCESS, ACCOUNT, ACTORS, ADMIN, ANONYMOUS, MAIL, ROWS, USER, Step
from ..hooks import limits, state, watch
from ..services import storage
from . import accounts, http, inbox
from .base import Entry
from .identity import NAMES, OWN_TEXTS, PASSWORD
from .player import PLANTED, Moment, Player, player_for, text_of_reply
from .route_table import start
from .web import WebEntry

_WHO = {"anonymous": "a visitor", "user": "a user", "admin": "an administrator"}


class ScenarioEntry(WebEntry):
    is_scenario = True

    def __init__(self, app: str, view: str | None, steps: Sequence[Step], varied: int | None = None) -> None:
        """`varied` counts from 0. Without it, the last step is varied first, and then those whose values arrive."""
        if not steps or not steps[-1].is_request or not scenario.is_whole(steps):
            raise Blocked("a scenario must end with a request, and take values only from the steps before")
        if misuse := inbox.misuse(steps):
            raise Blocked(misuse)
        super().__init__(steps[-1].method, steps[-1].path, app, view)
        self.steps, self.varied = list(steps), len(steps) - 1 if varied is None else varied
        if not 0 <= self.varied < len(steps) or not self._step.is_request or self._step.is_setup:
            raise Blocked(f"step {self.varied + 1} of the scenario is not an outsider's request, and cannot be varied")
        self.is_signed_in = self._step.actor != ANONYMOUS
        earlier = {word for step in steps[: self.varied] for word in words_of(step)}
        # The words that this step brings lose their tags, which would only spoil a probe.
        self._own = {
            where: Value(TAGGED_WORD.sub(lambda word: word[0] if word[0] in earlier else HARMLESS, text), encodings)
            for where, (text, encodings) in self._step.values.items()
        }
        self._before: Moment | None = None
        self._is_discovering = False
        # Of the last call that was described: each step that was played, with its request and its reply.
        self.exchanges: list[tuple[Step, str, Response | None]] = []

    @property
    def _step(self) -> Step:
        return self.steps[self.varied]

    @property
    def _player(self) -> Player:
        return player_for(self._application)

    @property
    def _input_endpoint(self) -> tuple[str, str]:
        return self._step.method, self._step.path

    @property
    def only_request(self) -> str | None:
        return str(self._step) if len(self.steps) == 1 and not self.is_signed_in else None

    def __str__(self) -> str:
        first = f"{self._step}, then " if self.varied < len(self.steps) - 1 else ""
        return f"{first}{self.steps[-1]} (step {self.varied + 1} of {len(self.steps)}, as {self._step.actor})"

    def to_json(self) -> protocol.RouteData:
        data = super().to_json()
        data.update({"steps": scenario.to_json(self.steps), "varied": self.varied + 1, "signed_in": self.is_signed_in})
        if self.varied < len(self.steps) - 1:
            data["before"] = list(self._input_endpoint)
        return data

    def alternatives(self) -> list[Entry]:
        return [self]

    def load(self) -> None:
        start(self._application)
        for where in self._own:
            self.add_slot(where)
        self._fixed = self._table.fixed(*self._input_endpoint)
        self._samples = {**self._table.samples(*self._input_endpoint), **self._own}
        for where in self._samples:
            if where not in self._step.taken or (where.kind == "path" and f"int:{where.name}>" not in self._step.path):
                self.add_slot(where)

    def first_case(self) -> Case:
        return Case(dict(self._own))

    def supplied_slots(self) -> set[Slot]:
        return set(self._step.taken)

    def add_slot(self, where: Slot) -> None:
        if where not in self._step.taken or where.kind == "path":
            super().add_slot(where)

    def is_filled_at_first(self, where: Slot) -> bool:
        return where not in self._step.taken

    def is_required(self, where: Slot) -> bool:
        return where.kind == "path" and where not in self._step.taken

    def sources(self, texts: Sequence[str] | None) -> list[Entry]:
        seen = "\n".join(texts or ()).lower()
        found: list[Entry] = []
        for name in (NAMES[step.actor] for step in self.steps if step.method == ACCOUNT):
            # The operator chose that name, whoever signs in with it.
            seen = seen.replace(name, "")
        for place, step in enumerate(self.steps[: self.varied]):
            arriving = [where for where, value in step.values.items() if _shows(value.text, seen)]
            is_writer = step.method != "GET" or words_of(step)
            if step.is_request and not step.is_setup and (arriving or (texts is None and is_writer)):
                found.append(ScenarioEntry(self.app, self.view, self.steps, place))
                found[-1].slots = arriving
        # The first step to send a value brought it. With none known, the latest is the likeliest.
        return found[::-1] if texts is None else found

    def lesser(self) -> Iterator[Entry]:
        sender = self._step.actor
        if sender != ANONYMOUS and not _signs_in(self._step):
            # With the pages that it takes its values from, and the visit to its own result.
            pages = {taken.step for taken in self._step.taken.values()}
            moved = {one.key for one in self.steps if one.key in pages and one.method == "GET"} | {self._step.key}
            for keys in (moved | {one.key for one in self.steps[self.varied :] if one.actor == sender}, moved):
                steps = [replace(one, actor=ANONYMOUS) if one.key in keys else one for one in self.steps]
                if not inbox.misuse(steps):
                    yield self._with_steps(steps)
        if any(one.method == ROWS and one.actor != ANONYMOUS and one.path == PLANTED for one in self.steps):
            yield self._with_steps([replace(one, actor=ANONYMOUS) if one.method == ROWS else one for one in self.steps])

    def shorter(self) -> Iterator[tuple[frozenset[int], Entry]]:
        actors = {one.actor for one in self.steps[self.varied :]}
        parts = [
            {one.key for one in self.steps if one.actor == actor and not one.is_setup}
            for actor in ACTORS
            if actor not in actors
        ]
        parts += [
            {one.key}
            for one in reversed(self.steps[:-1])
            if one is not self._step and (one.method in ("GET", MAIL) or not one.is_setup)
        ]
        # Whoever signs up first may become an administrator, so the set-up stays as long as any account does.
        if all(one.actor == ANONYMOUS or one.is_setup for one in self.steps):
            parts.append({one.key for one in self.steps if one.is_setup})
        for keys in dict.fromkeys(map(frozenset, filter(None, parts))):
            steps = [one for one in self.steps if one.key not in keys]
            if scenario.is_whole(steps):
                yield keys, self._with_steps(steps)

    def _with_steps(self, steps: list[Step]) -> ScenarioEntry:
        entry = ScenarioEntry(self.app, self.view, steps, [one.key for one in steps].index(self._step.key))
        entry.slots = list(self.slots)
        return entry

    def prepare(self, case: Case) -> None:
        if self._before is None:
            with limits.warming_up(), watch.paused(), state.as_replayed():
                self._before = self._player.moment_after(self.steps[: self.varied])
        storage.return_to(self._before.checkpoint)

    @contextlib.contextmanager
    def discovering(self) -> Iterator[None]:
        """Only the varied step is watched."""
        self._is_discovering = True
        try:
            yield
        finally:
            self._is_discovering = False

    def learn_from(self, functions: Iterable[CodeType]) -> None:
        # What later steps look up is not this one's to send.
        if self.varied == len(self.steps) - 1:
            super().learn_from(functions)

    def _with(self, case: Case) -> Step:
        taken = {where: one for where, one in self._step.taken.items() if where not in case.values}
        return replace(self._step, values=case.values, taken=taken)

    def _later_steps(self, case: Case) -> Iterator[Step]:
        """A name that is given in one step and repeated in a later one changes in both."""
        changes = {
            value.text: case.values[where].text
            for where, value in self._step.values.items()
            if where in case.values and (has_word(value.text) or value.text in OWN_TEXTS)
        }
        for step in self.steps[self.varied + 1 :]:
            values = {
                where: value._replace(text=changes.get(value.text, value.text)) for where, value in step.values.items()
            }
            yield replace(step, values=values) if step.actor == self._step.actor else step

    def call(self, case: Case, seen: Observation, *, describe_request: bool) -> None:
        player, before, last = self._player, self._before, self.steps[-1]
        assert before is not None
        player.resume(before, self.steps)
        seen.is_stored = self.varied < len(self.steps) - 1
        seen.is_navigable = http.is_navigable(last.method, last.values if seen.is_stored else case.values)
        if describe_request:
            self._describe(before, case, seen)
            earlier = zip(self.steps, before.replies)
            self.exchanges = [(step, text, reply) for (step, reply), text in zip(earlier, before.requests)]
        for number, step in enumerate((self._with(case), *self._later_steps(case)), self.varied + 1):
            earlier_tasks = len(seen.tasks)
            is_watched = self._is_discovering and step.key == self._step.key
            with super().discovering() if is_watched else contextlib.nullcontext():
                request = player.play(step, seen)
            for task in seen.tasks[earlier_tasks:]:
                task["after"] = number
            if describe_request:
                is_mail = step.method == MAIL
                self.exchanges.append((step, str(request or ""), seen.response if request or is_mail else None))
                seen.request = "\n\n".join(text for _, text, _ in self.exchanges if text)
        if not seen.reached:
            seen.error = seen.error or before.error

    def _describe(self, before: Moment, case: Case, seen: Observation) -> None:
        seen.assumptions += [*self._application.assumptions, *before.assumptions]
        seen.tasks += before.tasks
        sender = self._step.actor
        seen.is_read_by_sender = seen.is_stored and self.steps[-1].actor == sender != ANONYMOUS
        # To know a token, the outsider must be whoever was shown it. A number can be guessed.
        told = [
            one.actor
            for where, taken in self._with(case).taken.items()
            for one in self.steps[: self.varied]
            if one.key == taken.step and one.method != MAIL and not self._is_number(where)
        ]
        told += self._told_by_mail(case)
        # Who sends an account's password has that account.
        told += [USER] if any(value.text == PASSWORD for value in case.values.values()) else []
        # A test's rows may give their actor's rights, or hold that actor's token.
        told += [one.actor for one in self.steps if one.method == ROWS and one.path != PLANTED]
        planted = [one.actor for one in self.steps if one.method == ROWS and one.path == PLANTED]
        has_rows = sender != ANONYMOUS and sender in planted
        seen.access = ACCESS[ADMIN if has_rows else max(sender, *told, ANONYMOUS, key=ACTORS.index)]
        if has_rows and sender != ADMIN:
            seen.assume("the outsider's account has rows which no route was seen to give it")
        elif seen.access != "anonymous":
            kind = "an administrator's" if seen.access == "admin" else "an ordinary"
            seen.assume(f"the outsider has {kind} account" + (", and is signed in" if sender != ANONYMOUS else ""))
        for place, step in enumerate(self.steps):
            who = _WHO[ACCESS[step.actor]]
            if step.method == ACCOUNT:
                seen.assume(f"{who} has {accounts.HOW.get(step.path, 'an account')}")
            elif step.method == MAIL:
                is_own = step.actor == sender != ADMIN or any(one.step == step.key for one in self._step.taken.values())
                reader = "the outsider" if is_own else who
                seen.assume(f"{reader} reads the mail that the application sends to its own address, {step.path}")
            elif step.is_setup and step.method != "GET":
                seen.assume(f"the application has been set up by {step}")
            elif step.is_request and step.actor != sender and place > self.varied and step is self.steps[-1]:
                seen.assume(f"{who} then sends {step}")
            elif step.is_request and step.actor != sender and step.method != "GET" and not _signs_in(step):
                seen.assume(f"{who} has sent {step}")

    def _told_by_mail(self, case: Case) -> list[str]:
        """Anybody has an address, but the mail to it may be meant for an account, or be an administrator's doing."""
        letters = [one for one in self.steps if one.method == MAIL and not one.is_setup]
        if letters and inbox.is_chosen_by_administrator(self.steps):
            return [ADMIN]
        # A link may have left its secret in the session, so every step of the sender's counts.
        own = [one for one in self.steps[: self.varied] if one.actor == self._step.actor]
        sources = {taken.step for one in (*own, self._with(case)) for taken in one.taken.values()}
        has_account = any(one.actor == USER and (one.method == ACCOUNT or _signs_in(one)) for one in self.steps)
        return [USER] if has_account and any(one.key in sources for one in letters) else []

    def _is_number(self, where: Slot) -> bool:
        taken = self._step.taken[where]
        reply = self._player.replies.get(taken.step)
        value = taken.read(text_of_reply(reply)) if reply else None
        return value is not None and re.fullmatch(r"\d{1,6}", value.text) is not None


def words_of(step: Step) -> set[str]:
    return {word for value in step.values.values() for word in TAGGED_WORD.findall(value.text)}


def _shows(sent: str, seen: str) -> bool:
    return any(word in seen for word in TAGGED_WORD.findall(sent)) or (sent in OWN_TEXTS and sent.lower() in seen)


def _signs_in(step: Step) -> bool:
    return any(value.text == PASSWORD for value in step.values.values())
