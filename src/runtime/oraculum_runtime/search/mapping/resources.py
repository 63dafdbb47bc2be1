"""Keeps the ids, names and tokens that replies have shown, for the paths and fields of later steps."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...core.inputs import Slot, Value
from ...core.markers import has_word
from ...core.scenario import Step
from ...drivers.player import text_of_reply
from ...drivers.route_table import RouteTable
from ...services.tables import live
from .boundaries import looks_random, taken_from
from .visits import Visit
from .words import pieces

_NAMES_A_THING = re.compile(r"(^|_)(id|pk|uuid|uid|slug|name|key|code|token)$|[a-z]Id$")
_MAX_PER_NAME = 12
_MAX_LEAVES = 200


@dataclass(frozen=True)
class Shown:
    # The variable, parameter or member that held it.
    name: str
    text: str
    # The route that it belongs to, up to its place there.
    context: str
    source: Visit


class Resources:
    def __init__(self, table: RouteTable) -> None:
        self._table = table
        self._shown: dict[tuple[str, str], dict[str, Shown]] = {}

    def add(self, name: str, text: str, context: str, source: Visit) -> None:
        known = self._shown.setdefault((name, context), {})
        is_better = text in known and source.step.method != "GET" and known[text].source.step.method == "GET"
        if text and (is_better or (text not in known and (len(known) < _MAX_PER_NAME or source.step.method != "GET"))):
            known[text] = Shown(name, text, context, source)

    def learn_address(self, path: str, values: dict[Slot, Value], source: Visit) -> None:
        """A page that only repeats a word which was guessed for its address shows no thing of that name."""
        is_guess = source.step.method == "GET" or not source.written
        echoed = {value.text for value in source.step.values.values() if is_guess and has_word(value.text)}
        for where, value in values.items():
            if value.text not in echoed:
                self.add(where.name, value.text, _context(path, where), source)

    def learn_json(self, visit: Visit) -> Iterator[str]:
        """Gives the addresses among its values."""
        with contextlib.suppress(ValueError, RecursionError):
            data = json.loads(visit.response.body)
            if isinstance(data, dict) and isinstance(data.get("paths"), dict) and {"openapi", "swagger"} & data.keys():
                self._table.describe(data)
                return
            for _, (name, text) in zip(range(_MAX_LEAVES), _leaves(data, "")):
                if text.startswith(("/", "https://", "http://")):
                    yield text
                elif _NAMES_A_THING.search(name) or looks_random(text):
                    self.add(name, text, visit.step.path, visit)

    def learn_made(self, visit: Visit) -> None:
        """A thing is often addressed by the name that it was given."""
        for where, value in visit.step.values.items():
            if where.kind == "path" and has_word(value.text):
                self.add(where.name, value.text, _context(visit.step.path, where), visit)
            elif _NAMES_A_THING.search(where.name) and has_word(value.text):
                self.add(where.name.rpartition(".")[2], value.text, visit.step.path, visit)
        # No reply need show a row's number: it is the same in every run, and anybody can count up to it.
        counting = Visit(Step(visit.step.actor, "GET", visit.step.path))
        for table, number in live.last_numbers(name for name, gain in visit.written.items() if gain > 0):
            self.add("id", str(number), f"/{table}", counting)

    def for_slot(self, step: Step, where: Slot) -> list[Shown]:
        """The likeliest first."""
        context, name = _context(step.path, where), where.name.removesuffix(".0").rpartition(".")[2]
        last = re.sub("<.*?>", "", context).rstrip("/").rpartition("/")[2]
        kind = (pieces(name) | pieces(last)) if where.kind == "path" else pieces(name)
        needs_number = f"<int:{where.name}>" in step.path and where.kind == "path"

        def fit(one: Shown) -> tuple[float, bool, bool]:
            is_key = one.name in ("id", "pk", "uuid") or one.name == name or name.endswith(f"_{one.name}")
            about = pieces(one.name) | pieces(re.sub("<.*?>", "", one.context).rstrip("/").rpartition("/")[2])
            related = 2 * len(kind & about) + len(kind & pieces(one.context))
            is_named = one.name == name and (where.kind == "path" or len(name) > 4 or looks_random(one.text))
            score = (
                8 * (one.context == context and where.kind == "path") + 2 * is_named + related * (1 if is_key else 0.3)
            )
            return score, one.source.step.actor == step.actor, one.source.step.method != "GET"

        every = (one for known in self._shown.values() for one in known.values())
        fitting = [(fit(one), one) for one in every if one.text.isdecimal() or not needs_number]
        ranked = sorted(fitting, key=lambda pair: pair[0])[::-1]
        best: dict[str, Shown] = {}
        for (score, *_), one in ranked:
            if score > 0:
                best.setdefault(one.text, one)
        return list(best.values())


def with_shown(step: Step, where: Slot, text: str, source: Visit, name: str = "") -> Step:
    """Takes the value from its reply, unless it is the same in every run."""
    is_literal = where.kind == "json" and text.isdecimal()
    is_made = source.step.method != "GET" or has_word(text) or looks_random(text)
    taken = taken_from(source.step, text_of_reply(source.response), text, name) if is_made else None
    if taken is None:
        return step.put(where, Value(text, ("literal",) if is_literal else ()))
    step = step.without(where)
    return replace(step, taken={**step.taken, where: taken._replace(is_literal=is_literal)})


def _context(path: str, where: Slot) -> str:
    found = re.search(rf"<[^<>]*\b{re.escape(where.name)}>", path) if where.kind == "path" else None
    return path[: found.start()] if found else path


def _leaves(data: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict):
        yield from (leaf for key, inner in data.items() for leaf in _leaves(inner, key))
    elif isinstance(data, list):
        yield from (leaf for inner in data[-3:] for leaf in _leaves(inner, name))
    elif type(data) in (str, int):
        yield name, str(data)
