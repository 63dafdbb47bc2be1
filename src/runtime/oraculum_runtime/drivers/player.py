"""Plays steps against the application, and keeps what each actor holds between them."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..core import protocol
from ..core.errors import Blocked, TooSlow, describe
from ..core.inputs import Case, Slot, Value
from ..core.observation import Observation, Response
from ..core.scenario import ACCOUNT, ANONYMOUS, MAIL, ROWS, USER, WEBSOCKET, Step
from ..hooks import limits, state, templates
from ..services import background, file_journal, fixture_rows, memory, rows, storage
from . import accounts, asked, http, inbox
from .frameworks.base import Application
from .route_table import filled, start, table_of
from .session import Session

# The path of the step that puts a row into each empty table.
PLANTED = "planted"
_MAX_MOMENTS = 96


class MissingValue(Exception):
    """An earlier reply lacks what a step takes from it."""


@dataclass(frozen=True)
class Moment:
    """All that the steps so far have left."""

    checkpoint: storage.Checkpoint
    sessions: dict[str, Session]
    # One for each of those steps.
    replies: tuple[Response | None, ...] = ()
    requests: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    # Of the first step that failed.
    error: str | None = None
    tasks: tuple[protocol.TaskStep, ...] = ()


def text_of_reply(response: Response) -> str:
    head = "".join(f"{name.lower()}: {text}\n" for name, text in response.headers)
    return f"{head}\n{templates.unmarked(response.body)}"


@contextlib.contextmanager
def as_call(seen: Observation) -> Iterator[None]:
    """For a step outside the runner's own calls: it has their limits and their stand-ins."""
    kept = state.seen, state.is_in_call
    state.seen, state.is_in_call = seen, True
    try:
        limits.begin(limits.for_call(None), limits.call_seconds)
        try:
            yield
        finally:
            limits.end()
    except Blocked:
        raise
    except (Exception, SystemExit, TooSlow) as error:
        seen.error = describe(error)
    finally:
        state.seen, state.is_in_call = kept


class Player:
    def __init__(self, application: Application) -> None:
        self.application = application
        self.sessions: dict[str, Session] = {}
        # By the keys of their steps.
        self.replies: dict[int, Response] = {}
        start(application)
        limits.claim_alarm()
        storage.return_to()
        # An application may finish starting in its first request, and would not do so again after a restore.
        with as_call(Observation()):
            self.play(Step(ANONYMOUS, "GET", "/"), state.seen)
        file_journal.start()
        memory.start()
        self._beginning = Moment(storage.begin(), {})
        self._moments: dict[tuple[str, ...], Moment] = {}

    def play(self, step: Step, seen: Observation) -> http.Request | None:
        """The reply is left in `seen`."""
        if step.method == ROWS:
            self._load_rows(step)
        elif step.method == ACCOUNT:
            self.sessions[step.actor] = accounts.make(self.application, step) or Session()
        elif step.method == MAIL:
            seen.response = self.replies[step.key] = inbox.read(step.actor)
        if not step.is_request:
            storage.end_request()
            return None
        table, seen.response = table_of(self.application), None
        values = {**step.values, **self._taken_by(step), **table.fixed(step.method, step.path)}
        path = filled(step.path, {**table.samples(step.method, step.path), **values} if "<" in step.path else values)
        request = http.build(step.method, path, Case(values), seen)
        # Moments share their sessions, so one is never changed.
        session = Session() if step.is_fresh or step.actor not in self.sessions else self.sessions[step.actor].copy()
        self.sessions[step.actor] = session
        if step.method == WEBSOCKET:
            # No connection outlasts a restore, so each message goes on a new one, after those before it.
            request.earlier_messages = session.messages.get(path, ())
            session.messages = {**session.messages, path: (*request.earlier_messages, request.body)}
        asked.note_request(request, values)
        response = seen.response = self.replies[step.key] = self.application.send(
            session.with_csrf_headers(session.attach(request))
        )
        background.settle()
        storage.end_request()
        session.learn(response, path)
        session.learn_csrf_token(response, templates.unmarked(response.body))
        for name, taken in step.keeps.items():
            if value := taken.read(text_of_reply(response)):
                session.headers[name] = value.text
        return request

    def _load_rows(self, step: Step) -> None:
        if step.path == PLANTED:
            rows.plant(for_account=step.actor == USER)
        elif document := step.values.get(Slot("body", "")):
            fixture_rows.load(document.text, step.actor)
        else:
            raise Blocked(f"a step takes its rows from `{step.path}`, which is not known")

    def _taken_by(self, step: Step) -> dict[Slot, Value]:
        values = {}
        for where, taken in step.taken.items():
            value = taken.read(text_of_reply(self.replies[taken.step])) if taken.step in self.replies else None
            if value is None:
                raise MissingValue(f"no earlier reply has {where} for {step}")
            values[where] = value
        return values

    def now(self) -> Moment:
        return Moment(storage.snapshot(), dict(self.sessions))

    def go_to(self, moment: Moment) -> None:
        storage.load(moment.checkpoint)
        self.sessions = dict(moment.sessions)

    def resume(self, moment: Moment, steps: Sequence[Step]) -> None:
        """Takes up the actors and replies that these steps left. The services are not touched."""
        self.sessions = dict(moment.sessions)
        self.replies = {step.key: reply for step, reply in zip(steps, moment.replies) if reply is not None}

    def moment_after(self, steps: Sequence[Step]) -> Moment:
        """Plays only those that no earlier scenario began with."""
        names = _fingerprints(steps)
        done = next((count for count in range(len(steps), 0, -1) if names[:count] in self._moments), 0)
        moment = self._moments[names[:done]] if done else self._beginning
        if done < len(steps):
            storage.load(moment.checkpoint)
        for count, step in enumerate(steps[done:], done + 1):
            self.resume(moment, steps)
            seen, request = Observation(), None
            with as_call(seen):
                request = self.play(step, seen)
            moment = replace(
                self.now(),
                replies=(*moment.replies, seen.response),
                requests=(*moment.requests, str(request or "")),
                error=moment.error or (seen.error and f"{seen.error}, in step {count} ({step})"),
                assumptions=tuple(dict.fromkeys((*moment.assumptions, *seen.assumptions))),
                tasks=(*moment.tasks, *(protocol.TaskStep(after=count, text=one["text"]) for one in seen.tasks)),
            )
            if len(self._moments) >= _MAX_MOMENTS:
                del self._moments[max(self._moments, key=len)]
            self._moments[names[:count]] = moment
        return moment


def _fingerprints(steps: Sequence[Step]) -> tuple[str, ...]:
    """What each step does, whatever its key."""
    places = {step.key: place for place, step in enumerate(steps)}
    return tuple(
        repr((one.actor, str(one), one.values, one.is_fresh, list(one.keeps)))
        + repr([(where, places.get(taken.step), taken[1:]) for where, taken in one.taken.items()])
        for one in steps
    )


player_for = functools.cache(Player)
