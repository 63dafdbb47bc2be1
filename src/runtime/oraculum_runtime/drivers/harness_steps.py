"""The words in which a harness writes a scenario out."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..core import encoders
from ..core.inputs import Slot, Value, slot
from ..core.scenario import ACCOUNT, ACTORS, ANONYMOUS, MAIL, ROWS, Step, Taken
from . import accounts, inbox
from .base import Entry
from .scenario_entry import ScenarioEntry
from .web import EVERY, route

_QUERY = re.compile(r"\?\w+=")


class WrittenStep(NamedTuple):
    """Checked only by `scenario`, which knows its number."""

    actor: str
    method: str
    path: str
    keeps: Mapping[str, Taken]
    is_fresh: bool
    is_setup: bool
    slots: Mapping[str, Any]


def mapped(*, app: str, view: str | None = None, slots: Iterable[Slot] = ()) -> Entry:
    """Whichever routes and scenarios of the application are seen to reach the sink."""
    return route(EVERY, EVERY, app=app, view=view, slots=slots)


def step(
    actor: str,
    method: str,
    path: str,
    /,
    *,
    keeps: Mapping[str, Taken] | None = None,
    fresh: bool = False,
    setup: bool = False,
    **slots: Any,
) -> WrittenStep:
    """One request. Each other keyword is a kind of slot, as in `form={"name": "visitor"}` or `body="text"`.

    `keeps` names headers that the actor sends from now on. With `fresh`, it first forgets those and its cookies.
    A `setup` step is the operator's, and is never varied. The method `ACCOUNT` gives the actor an account, and `ROWS`
    fills the database; the path then says how. With `MAIL` the actor reads the mail to its own address, the path.
    """
    return WrittenStep(actor, method, path, keeps or {}, fresh, setup, slots)


def taken(step: int, *, after: str, until: str, prefix: str = "", literal: bool = False) -> Taken:
    """What stands between `after` and `until` in the reply to a step, counted from 1. A `literal` is a JSON number."""
    return Taken(step, after, until, prefix, literal)


def encoded(text: str, *encodings: str) -> Value:
    """Text that travels in these encodings, innermost first."""
    return Value(text, encodings)


def scenario(*steps: WrittenStep, app: str, view: str | None = None, varied: int | None = None) -> Entry:
    """Steps from the freshly started application, of which the last is judged.

    `varied` is the step that carries the input, counted from 1. Without it, each step's inputs are tried.
    """
    made: list[Step] = []
    for number, written in enumerate(steps, 1):
        if not isinstance(written, WrittenStep):
            raise TypeError(f"step {number} of a scenario must be `step(actor, method, path, ...)`")
        try:
            made.append(_checked(written, made))
        except ValueError as error:
            raise ValueError(f"step {number} ({written.method} {written.path}): {error}") from None
    if not made or not made[-1].is_request:
        raise ValueError("a scenario must end with a request")
    if misuse := inbox.misuse(made):
        raise ValueError(misuse)
    outsiders = [number for number, one in enumerate(made, 1) if one.is_request and not one.is_setup]
    if varied is not None and varied not in outsiders:
        raise ValueError(f"`varied` is {varied!r}, and must be the number of an outsider's request: one of {outsiders}")
    return ScenarioEntry(app, view, made, None if varied is None else varied - 1)


def _checked(written: WrittenStep, earlier: list[Step]) -> Step:
    made = Step(written.actor, _method(written), written.path, is_fresh=written.is_fresh, is_setup=written.is_setup)
    for where, given in _slots(written.slots):
        if not isinstance(given, Taken):
            made.values[where] = _value(where, given)
        elif given.step in range(1, len(earlier) + 1):
            made.taken[where] = _from(earlier[given.step - 1], given)
        else:
            raise ValueError(f"{where} is taken from step {given.step!r}, which does not come before it")
    for name, given in written.keeps.items():
        if not isinstance(given, Taken) or given.step != len(earlier) + 1:
            raise ValueError(f"the kept header `{name}` must be `taken({len(earlier) + 1}, ...)`, from its own reply")
        made.keeps[name] = _from(made, given)
    return made


def _method(written: WrittenStep) -> str:
    if written.actor not in ACTORS:
        raise ValueError(f"unknown actor {written.actor!r}; choose from {', '.join(ACTORS)}")
    if not (isinstance(written.method, str) and written.method.isalpha() and isinstance(written.path, str)):
        raise ValueError('it takes an actor, a method and a path, as in step("user", "GET", "/")')
    method = written.method.upper()
    if method == ACCOUNT and written.actor == ANONYMOUS:
        raise ValueError(f"{ANONYMOUS} has no account")
    if method == ACCOUNT and written.path not in accounts.HOW:
        raise ValueError(f"an account is made by one of {', '.join(accounts.HOW)}")
    if method not in (ACCOUNT, ROWS, MAIL) and (not written.path.startswith(("/", "<")) or _QUERY.search(written.path)):
        raise ValueError("a path starts with a slash and has no query; give that as query={...}")
    return method


def _slots(given: Mapping[str, Any]) -> Iterator[tuple[Slot, Any]]:
    for kind, members in given.items():
        for name, member in members.items() if isinstance(members, Mapping) else [("", members)]:
            yield slot(kind, str(name)), member


def _value(where: Slot, given: Any) -> Value:
    if isinstance(given, Value):
        try:
            encoders.encode(given.text, given.encodings)
        except KeyError as unknown:
            raise ValueError(f"{where} has the unknown encoding {unknown}") from None
        return given
    if isinstance(given, str):
        return Value(given)
    if given is None or isinstance(given, (int, float)):
        return Value(json.dumps(given), ("literal",))
    raise ValueError(f"{where} must be text, a number, `encoded(...)` or `taken(...)`; name an inner member as `a.b`")


def _from(source: Step, given: Taken) -> Taken:
    if not (given.after and given.until):
        raise ValueError("`taken` needs text for both `after` and `until`")
    return given._replace(step=source.key)
