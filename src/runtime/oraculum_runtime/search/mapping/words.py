"""Gives each value a word of its own, and compares names by the words that they are made of."""

from __future__ import annotations

import functools
import itertools
import re
import string

from ...core.inputs import Value
from ...core.markers import HARMLESS

_tags = ("".join(letters) for letters in itertools.cycle(itertools.product(string.ascii_lowercase, repeat=3)))
_UNTAGGED = re.compile(f"{HARMLESS}(?![a-z]{{3}})")
_PIECE = re.compile(r"[A-Z]?[a-z]{3,}")


def tagged(value: Value) -> Value:
    return value._replace(text=_UNTAGGED.sub(lambda _: HARMLESS + next(_tags), value.text))


@functools.lru_cache(maxsize=1 << 14)
def pieces(name: str) -> frozenset[str]:
    """In the singular, roughly."""
    return frozenset(re.sub("ies$", "y", piece.lower()).removesuffix("s") for piece in _PIECE.findall(name))
