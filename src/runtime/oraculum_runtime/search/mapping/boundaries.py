"""Finds the text round a value in a reply, by which a later step can take it from there again."""

from __future__ import annotations

import html
import re
from urllib.parse import quote

from ...core.markers import HARMLESS
from ...core.scenario import Step, Taken

# What differs from one run to the next: our words, numbers and tokens.
_VARYING = re.compile(rf"{HARMLESS}\w*|\w*\d\w*|[A-Za-z_-]{{24,}}")
_LENGTHS = (12, 24, 48, 96)
_MAX_PLACES = 6


def taken_from(step: Step, reply: str, text: str, name: str = "") -> Taken | None:
    """With the name in its boundary where that can be, since such a one is surest and reads best."""
    found: list[Taken] = []
    for form in dict.fromkeys((text, html.escape(text), quote(text, safe=""))):
        for place in [match.start() for match in re.finditer(rf"(?<![^\W_]){re.escape(form)}(?![^\W_])", reply)][
            :_MAX_PLACES
        ]:
            until = reply[place + len(form) : place + len(form) + 1] or "\n"
            steady = _VARYING.split(reply[max(0, place - _LENGTHS[-1]) : place])[-1]
            named = [steady[steady.rindex(name) :]] if name and name in steady else []
            header = [steady[start:]] if (start := steady.rfind("location: ")) >= 0 else []
            for after in filter(None, (*header, *named, *(steady[-length:] for length in _LENGTHS))):
                value = Taken(step.key, after, until).read(reply)
                if value is not None and value.text == text:
                    found.append(Taken(step.key, after, until))
                    break
    return max(found, key=lambda one: bool(name) and name in one.after, default=None)


def looks_random(text: str) -> bool:
    """Whether the application may have made it up, so that another run would get another."""
    return (
        len(text) >= 16
        and " " not in text
        and not text.startswith(("/", "http"))
        and re.search(r"\d|[a-z][A-Z].*[a-z][A-Z]", text) is not None
    )
