"""Makes strings from regular expressions: to pass a check, to fill a URL, or to make a match slow."""

from __future__ import annotations

import importlib
import itertools
import re
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from .markers import HARMLESS

_parser: Any = importlib.import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_compiler: Any = importlib.import_module("re._compiler" if sys.version_info >= (3, 11) else "sre_compile")
_CATEGORIES = {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " ", "CATEGORY_NOT_WORD": "-"}
_MAX_REPEATS = 64
_MAX_PLACES = 3


def sample(pattern: str | bytes) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _sequence(_parser.parse(pattern))
    except Exception:
        return None


def as_path(pattern: str, taken: int) -> tuple[str, dict[str, str]]:
    """A URL pattern as `/a/<name>`, with a value for each group: our harmless word wherever that fits."""
    parsed = _parser.parse(pattern)
    names = {number: name for name, number in parsed.state.groupdict.items()}
    path, samples = "", {}
    for kind, detail in parsed:
        if str(kind) == "SUBPATTERN" and detail[0] is not None:
            name = names.get(detail[0], f"part{taken + detail[0]}")
            takes_word = _compiler.compile(detail[-1]).fullmatch(HARMLESS)
            path, samples[name] = f"{path}<{name}>", HARMLESS if takes_word else _sequence(detail[-1]) or "1"
        else:
            path += _item(str(kind), detail)
    return path, samples


def around_word(pattern: re.Pattern[Any]) -> list[tuple[str, str]]:
    """What must stand before and after our word for the pattern to match, for each place where it takes a word."""
    try:
        texts = _with_word(_parser.parse(pattern.pattern, pattern.flags))
        fitting = [text for text in itertools.islice(texts, _MAX_PLACES) if pattern.search(text)]
    except Exception:
        return []
    return [(text.partition(HARMLESS)[0], text.partition(HARMLESS)[2]) for text in fitting if text != HARMLESS]


def _with_word(items: Any) -> Iterator[str]:
    for index, (kind, detail) in enumerate(items):
        inner: list[str] = []
        if str(kind).endswith("_REPEAT") and _compiler.compile(items[index : index + 1]).fullmatch(HARMLESS):
            inner = [HARMLESS]
        elif str(kind).endswith("_REPEAT") or str(kind) == "SUBPATTERN":
            inner = list(_with_word(detail[-1]))
        elif str(kind) == "BRANCH":
            inner = [text for branch in detail[1] for text in _with_word(branch)]
        yield from (_sequence(items[:index]) + text + _sequence(items[index + 1 :]) for text in inner)


def pumps(pattern: str) -> list[tuple[str, str]]:
    """For each unbounded repeat, the prefix that leads to it and the text to repeat (its pump)."""
    try:
        return list(dict.fromkeys(pair for pair in _pumps(_parser.parse(pattern), "") if pair[1]))
    except Exception:
        return []


def _pumps(items: Any, prefix: str) -> Iterator[tuple[str, str]]:
    for kind, detail in items:
        is_repeat = str(kind).endswith("_REPEAT")
        if is_repeat and detail[1] > _MAX_REPEATS:
            yield prefix, _sequence(detail[2])
        if is_repeat or str(kind) == "SUBPATTERN":
            yield from _pumps(detail[-1], prefix)
        elif str(kind) == "BRANCH":
            for branch in detail[1]:
                yield prefix, _sequence(branch)
                yield from _pumps(branch, prefix)
        prefix += _item(str(kind), detail)


def _sequence(items: Any) -> str:
    return "".join(_item(str(kind), detail) for kind, detail in items)


def _item(kind: str, detail: Any) -> str:
    if kind == "LITERAL":
        return chr(detail)
    if kind == "RANGE":
        return "1" if detail[0] == ord("0") < detail[1] else chr(detail[0])
    if kind == "CATEGORY":
        return _CATEGORIES.get(str(detail), "a")
    if kind == "IN":
        return "a" if str(detail[0][0]) == "NEGATE" else _sequence(detail[:1])
    if kind == "BRANCH":
        return _sequence(detail[1][0])
    if kind == "SUBPATTERN":
        return _sequence(detail[-1])
    if kind.endswith("_REPEAT"):
        return _sequence(detail[2]) * int(min(detail[0], _MAX_REPEATS))
    return "a" if kind in ("ANY", "NOT_LITERAL") else ""
