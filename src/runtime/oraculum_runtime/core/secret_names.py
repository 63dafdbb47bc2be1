"""The one list of words that make a name look like a secret's."""

from __future__ import annotations

import re
from collections.abc import Iterable

_END, _ANYWHERE = r"{}\b", "{}"

# Where each word counts in the name of an environment variable, a column and a request's parameter.
# Variables and columns are strict, since their values get replaced: `TOKEN_URL` and `author` must keep theirs.
# Parameters are loose, since a match only adds an assumption to the proof.
_WORDS = {
    "token": (_END, _ANYWHERE, _ANYWHERE),
    "secret": (_END, _ANYWHERE, _ANYWHERE),
    "key": (_END, _END, _ANYWHERE),
    "pass": (_END, None, _ANYWHERE),
    "password": (_END, None, _ANYWHERE),
    "salt": (_END, None, None),
    "otp": (None, _ANYWHERE, None),
    "auth": (None, None, _ANYWHERE),
    "sig": (None, None, _ANYWHERE),
    "pin": (None, None, _END),
}


def _pattern(words: Iterable[str], position: int) -> str:
    places = (row[position] for row in _WORDS.values())
    return "|".join(place.format(word) for word, place in zip(words, places) if place)


_VARIABLE = re.compile(_pattern(map(str.upper, _WORDS), 0))
_COLUMN = re.compile(_pattern(_WORDS, 1), re.IGNORECASE)
_PARAMETER = re.compile(_pattern(_WORDS, 2), re.IGNORECASE)


def is_secret_variable(name: str) -> bool:
    return _VARIABLE.search(name) is not None


def is_secret_column(name: str) -> bool:
    return _COLUMN.search(name) is not None


def is_secret_parameter(name: str) -> bool:
    return _PARAMETER.search(name) is not None
