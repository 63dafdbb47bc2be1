"""Inputs close to one that a fix has stopped. A filter written for that one input often misses them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from ..core.markers import HARMLESS, MARKER

_TOKEN = re.compile(rf"{MARKER}|\.\./|</?\w+>|[A-Za-z]+|.", re.DOTALL)
_SUBSTITUTES = {
    " ": ("/**/", "\t", "\n"),
    "OR": ("AND", "||"),
    "=": (" LIKE ", ">"),
    ";": ("|", "&&", "\n"),
    "/": ("\\", "//"),
    "../": ("..//", ".././"),
}
_MAX_NEIGHBOURS = 60


def widen(harness: Any, saved: list[list[str]]) -> None:
    """Each pair is a proof's harmless text and its probe."""
    spec = getattr(harness, "spec", None)
    if spec is None:
        return
    near: list[str] = []
    prefixes: list[str] = []
    for harmless, probe in saved:
        spec.seeds.append(harmless)
        # The search finds what guards require around the text for itself.
        prefix, _, suffix = harmless.partition(HARMLESS)
        prefixes.append(prefix)
        near += neighbours(probe.removeprefix(prefix).removesuffix(suffix))
    usual, near = spec.oracle.probes, list(dict.fromkeys(near))[:_MAX_NEIGHBOURS]

    def probes(harmless: Any) -> list[str]:
        own = list(usual(harmless))
        # The search adds the guard's prefix, so a probe must not bring it too.
        trimmed = [probe.removeprefix(prefix) for prefix in prefixes for probe in own]
        return list(dict.fromkeys([*own, *trimmed, *near]))

    spec.oracle.probes = probes


def neighbours(probe: str) -> Iterator[str]:
    tokens = _TOKEN.findall(probe)
    for token in dict.fromkeys(one for one in tokens if one != MARKER):
        # One pass that removes the token leaves it again when it is nested in itself.
        nested = token[:1] + token + token[1:]
        for other in (
            *_SUBSTITUTES.get(token, ()),
            token.swapcase(),
            token.capitalize(),
            nested,
            quote(token, safe=""),
        ):
            if other != token:
                yield "".join(other if one == token else one for one in tokens)
