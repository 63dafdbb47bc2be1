"""Reads the links and codes in an actor's mail, and makes steps that take them from there again in every run."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from ...core.inputs import Slot, Value
from ...core.scenario import Step, Taken
from ...drivers import inbox
from ...drivers.player import text_of_reply
from ...drivers.route_table import ends_session, filled
from . import forms
from .boundaries import looks_random, taken_from
from .world import World

CONFIRMS = re.compile("confirm|verif|activat|validat", re.IGNORECASE)
_UNDOES = re.compile("unsubscri|opt.?out|cancel|delete|deactivat|reject|decline|deny|revoke", re.IGNORECASE)
# With no host, if the application does not know its own.
_LINK = re.compile(r"""(?:https?://|(?<![^\s"'])/(?=\w))[^\s<>"']+""")
_HOST = re.compile("^https?://[^/]*")
_MARKUP = re.compile(r"<style.*?</style>|<[^<>]*>", re.DOTALL | re.IGNORECASE)
_WORD = re.compile(r"[\w.:=+~-]+")
_CODE = re.compile(r"(?=.*\d)[A-Z\d-]{4,12}|[A-Z]{6,8}")
_NEAR = re.compile(r"(?:\w+=|(?<!/)/[A-Za-z_-]+/)$")
_PUNCTUATION = ".,;:!?)]"


class Secret(NamedTuple):
    text: str
    # The other values of its link, by their names. The segment before it in a path is named `id`.
    beside: dict[str, str]


class Letter:
    """An actor's mail, as it is after these steps, which have just been played."""

    def __init__(self, world: World, actor: str, causes: list[Step]) -> None:
        self._world, self.visit = world, world.visitor.visit(inbox.reading(actor))
        world.remember(self.visit, causes)
        self._text = text_of_reply(self.visit.response)
        found = (html.unescape(one) if "&amp;" in one else one for one in _LINK.findall(self._text))
        links = dict.fromkeys(one.rstrip(_PUNCTUATION) for one in found)
        kept = (one for one in links if not (_UNDOES.search(one) or ends_session(one)))
        self._links = sorted(kept, key=lambda one: not CONFIRMS.search(one))

    def links(self) -> Iterator[Step]:
        """Those that a route serves and that carry a value. The host is whatever the settings call the site."""
        table = self._world.table
        for link in self._links:
            step = forms.step_to(link.replace("+", "%2B"), "GET", self.visit, table, any_host=True)
            if step and step.values and table.route("GET", step.path) and (bound := self._bound(step)):
                yield bound

    def secrets(self) -> Iterator[Secret]:
        """For a request that the mail does not spell out, since a script or a person is to make it."""
        for link in self._links:
            parts = re.split("[?#&]", link)
            named = {name: unquote(text) for name, _, text in (one.partition("=") for one in parts[1:]) if text}
            yield from (Secret(text, named) for text in named.values() if _is_secret(text))
            path = "/".join([_HOST.sub("", parts[0]), *(one for one in parts[1:] if "=" not in one)])
            segments = [unquote(one) for one in path.split("/") if one]
            pairs = reversed(list(zip(["", *segments], segments)))
            yield from (Secret(text, {"id": before, **named}) for before, text in pairs if _is_secret(text))
        words = (one.strip(_PUNCTUATION) for one in _WORD.findall(_LINK.sub(" ", _MARKUP.sub(" ", self._text))))
        yield from (
            Secret(word, {}) for word in sorted(dict.fromkeys(filter(_is_secret, words)), key=lambda one: -len(one))
        )

    def _bound(self, step: Step) -> Step | None:
        """With each value taken from the mail. None if one that may vary could not be found again."""
        step = self._with_one_variable(step)
        for where, value in step.values.items():
            step = (self.put(step, where, value.text) if value.text else None) or step
            if where in step.values and looks_random(value.text):
                return None
        return step

    def put(self, step: Step, where: Slot, text: str) -> Step | None:
        taken = self._taken(text, where.name)
        return taken and replace(step.without(where), taken={**step.taken, where: taken})

    def _with_one_variable(self, step: Step) -> Step:
        """Nothing steady stands before a token that follows an account's id, so the two are taken together."""
        if sum(where.kind == "path" for where in step.values) < 2:
            return step
        start = step.path.partition("<")[0]
        rest = filled(step.path, step.values).decode(errors="replace").removeprefix(start)
        others = {where: value for where, value in step.values.items() if where.kind != "path"}
        return replace(step, path=f"{start}<path:{forms.REST.name}>", values={**others, forms.REST: Value(rest)})

    def _taken(self, text: str, name: str) -> Taken | None:
        """By a parameter's name or a path's last segment where that can be, since the host differs elsewhere."""
        found = re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", self._text)
        head, tail = (self._text[: found.start()], self._text[found.end() :]) if found else ("", "")
        # A full stop may end the sentence, and be inside the token too.
        until = tail[:2] if tail[:1] in _PUNCTUATION else tail[:1]
        near, usual = _NEAR.search(head[-80:]), taken_from(self.visit.step, f"{head}{text}\n", text, name)
        for after in filter(None, (near and near[0], usual and usual.after)) if found else ():
            if (taken := Taken(self.visit.step.key, after, until)).read(self._text) == Value(text):
                return taken
        return taken_from(self.visit.step, self._text, text, name)


def _is_secret(text: str) -> bool:
    return (looks_random(text) and "@" not in text) or _CODE.fullmatch(text) is not None
