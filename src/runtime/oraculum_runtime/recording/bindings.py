"""Finds the ids that a test took from one reply for a later request. The deployed application will give others."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ..core.inputs import Slot
from ..core.scenario import Step, Taken
from .exchange import Exchange

_ID = re.compile(r"\d+|(?=.*\d)[\w.=-]{8,}")
_NAMES_ID = re.compile(r"(id|pk|key|token|slug)s?(\.0)?$", re.IGNORECASE)


def bound(steps: list[Step], exchanges: list[Exchange]) -> list[Step]:
    """A slot keeps the test's value beside its source. One in the path is named by its segment's place."""
    result = []
    for place, step in enumerate(steps):
        texts = {Slot("path", str(at)): text for at, text in enumerate(step.path.split("/"))}
        texts.update({where: one.text for where, one in step.values.items() if _NAMES_ID.search(where.name)})
        sent = {value.text for earlier in steps[:place] for value in earlier.values.values() if len(value.text) >= 8}
        writes = [pair for pair in zip(steps[:place], exchanges) if pair[0].method != "GET"]
        taken = {}
        for where, text in ((where, text) for where, text in texts.items() if _ID.fullmatch(text) and text not in sent):
            sources = (one for earlier, exchange in reversed(writes) for one in _sources(text, earlier, exchange))
            if source := next(sources, None):
                is_literal = where in step.values and "literal" in step.values[where].encodings
                taken[where] = source._replace(is_literal=is_literal)
        result.append(replace(step, taken=taken))
    return result


def _sources(text: str, step: Step, exchange: Exchange) -> Iterator[Taken]:
    reply = f"location: {exchange.location}\n\n{exchange.reply.decode('utf-8', 'replace')}"
    member = r'"\w*(?:id|Id|ID|pk)":\s*"?' if text.isdecimal() else r'"\w+":\s*"'
    for found in re.finditer(rf"({member}|/[A-Za-z_-]+/){re.escape(text)}([^\w.=-])", reply):
        taken = Taken(step.key, found[1], found[2])
        if (value := taken.read(reply)) and value.text == text:
            yield taken
