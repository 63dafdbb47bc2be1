"""A scenario is a list of steps, each by a named actor, from the state that the application starts in."""

from __future__ import annotations

import html
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from urllib.parse import unquote

from . import protocol
from .inputs import Slot, Value, slot, to_rows

# The actors, from the least access to the most.
ANONYMOUS, USER, OTHER_USER, ADMIN = ACTORS = ("anonymous", "user", "other", "admin")
ACCESS = {ANONYMOUS: "anonymous", USER: "user", OTHER_USER: "user", ADMIN: "admin"}

# Methods that are not HTTP's. One message over a WebSocket, as the step's body or JSON.
WEBSOCKET = "WEBSOCKET"
# The operator gives the actor an account. The step's path says how.
ACCOUNT = "ACCOUNT"
# Rows are put into the database. The step's path says where they come from.
ROWS = "ROWS"
# The actor reads the mail to its own address, which is the step's path. The mail is the step's reply.
MAIL = "MAIL"

_keys = itertools.count(1)


class Taken(NamedTuple):
    """Text from an earlier reply: what stands between the first `after` and the next `until`."""

    # That step's key.
    step: int
    after: str
    until: str
    # Put before it, as `Bearer ` is before a token.
    prefix: str = ""
    # Whether JSON carries it as a number.
    is_literal: bool = False

    def read(self, reply: str) -> Value | None:
        _, found, rest = reply.partition(self.after)
        text = rest.partition(self.until)[0]
        if not (found and text):
            return None
        # A whole attribute or string is escaped for its page, and a part of an address for a URL.
        text = html.unescape(text) if self.after.endswith(('"', "'")) else unquote(text)
        return Value(self.prefix + text, ("literal",) if self.is_literal else ())


@dataclass(frozen=True)
class Step:
    actor: str
    method: str
    # In Flask's form, such as `/books/<int:number>`, with a path slot for each variable.
    path: str
    values: dict[Slot, Value] = field(default_factory=dict)
    taken: dict[Slot, Taken] = field(default_factory=dict)
    # Headers that the actor sends from now on, from this step's own reply.
    keeps: dict[str, Taken] = field(default_factory=dict)
    # Whether the actor first forgets its cookies and headers.
    is_fresh: bool = False
    # The operator's own, such as a first-run form. No outsider chooses its values.
    is_setup: bool = False
    # Stays with a step that is changed, so that later ones still find its reply.
    key: int = field(default_factory=lambda: next(_keys), compare=False)

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def is_request(self) -> bool:
        return self.method not in (ACCOUNT, ROWS, MAIL)

    def put(self, where: Slot, value: Value) -> Step:
        taken = {other: one for other, one in self.taken.items() if other != where}
        return replace(self, values={**self.values, where: value}, taken=taken)

    def without(self, where: Slot) -> Step:
        values = {other: one for other, one in self.values.items() if other != where}
        return replace(self, values=values, taken={other: one for other, one in self.taken.items() if other != where})

    def again(self) -> Step:
        """The same request as a step of its own."""
        key = next(_keys)
        return replace(self, key=key, keeps={name: one._replace(step=key) for name, one in self.keeps.items()})


def is_whole(steps: Sequence[Step]) -> bool:
    """Whether each value is taken from a step that comes earlier."""
    earlier: set[int] = set()
    for step in steps:
        if any(one.step not in earlier for one in step.taken.values()):
            return False
        earlier.add(step.key)
    return True


def to_json(steps: Sequence[Step]) -> list[protocol.StepData]:
    """Stored steps are numbered from 1, by their places."""
    numbers = {step.key: number for number, step in enumerate(steps, 1)}

    def taken(where: Slot, one: Taken) -> protocol.TakenData:
        source = {"step": numbers[one.step], "after": one.after, "until": one.until, "prefix": one.prefix}
        return {"slot": where.kind, "name": where.name, **source, "literal": one.is_literal}  # type: ignore[typeddict-item]

    return [
        {
            "actor": step.actor,
            "method": step.method,
            "path": step.path,
            "values": to_rows(step.values.items()),
            "taken": [taken(*pair) for pair in step.taken.items()],
            "keeps": [taken(Slot("header", name), one) for name, one in step.keeps.items()],
            "fresh": step.is_fresh,
            "setup": step.is_setup,
        }
        for step in steps
    ]


def from_json(rows: Iterable[protocol.StepData]) -> list[Step]:
    rows = list(rows)
    keys = {number: next(_keys) for number in range(1, len(rows) + 1)}

    def taken(row: protocol.TakenData) -> Taken:
        return Taken(keys.get(row["step"], 0), row["after"], row["until"], row["prefix"], row["literal"])

    return [
        Step(
            row["actor"],
            row["method"],
            row["path"],
            {slot(one["slot"], one["name"]): Value(one["text"], tuple(one["encodings"])) for one in row["values"]},
            {slot(one["slot"], one["name"]): taken(one) for one in row["taken"]},
            {one["name"]: taken(one) for one in row["keeps"]},
            row["fresh"],
            row["setup"],
            keys[number],
        )
        for number, row in enumerate(rows, 1)
    ]
