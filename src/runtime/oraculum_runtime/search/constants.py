"""Collects the words that the running code compares its input with."""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any

from ..core import workspace
from ..core.markers import SCRATCH, has_word
from ..core.patterns import sample
from .coverage import Trace

_MAX_WORD_LENGTH = 64
_MAX_NUMBER = 2**63
_MAX_WORDS = 200
_MAX_MEMBERS = 12
_LOOKS_LIKE_PATTERN = re.compile(r"^\^|\$$|\\[dws]|\][+*{]")


class Dictionary:
    def __init__(self, guards: Iterable[str]) -> None:
        """`guards` come from the harness: the constants in conditions on the way to the sink."""
        self.words: dict[str, None] = {}
        self._harvested: set[CodeType] = set()
        for text in guards:
            self._add(text)
        self.guards = list(self.words)

    def harvest(self, functions: dict[CodeType, dict[str, Any]]) -> None:
        for code, module in functions.items():
            if code in self._harvested or code.co_name == "<module>":
                continue
            self._harvested.add(code)
            source = "".join(linecache.getlines(code.co_filename))
            named = [module.get(name) for name in code.co_names if name[:2] != "__"]
            # A global that is not written in the source may be a secret, which no outsider knows.
            written = [text for thing in named for text in _texts(thing) if _is_written(thing, text, source)]
            for text in (*(text for constant in code.co_consts for text in _texts(constant)), *written):
                if not _is_prose(text):
                    self._add(text)

    def _add(self, text: str) -> None:
        text = text.replace(workspace.scratch, SCRATCH)
        for word in (sample(text) if _LOOKS_LIKE_PATTERN.search(text) else None, text):
            if word and len(word) <= _MAX_WORD_LENGTH and not has_word(word) and len(self.words) < _MAX_WORDS:
                self.words[word] = None


def compared_near(trace: Trace, key: str) -> list[str]:
    """The constants on the lines that ran and name the key, or the variable that it was put into."""
    found: list[str] = []
    for code, module in trace.functions.items():
        ran = sorted(
            {line for file, _, line in trace.edges if file == code.co_filename and line >= code.co_firstlineno}
        )
        names = {key}
        for text in (linecache.getline(code.co_filename, line) for line in ran) if key in code.co_consts else ():
            words = re.findall(r"\w+", text)
            if names & set(words):
                names.update(re.findall(r"^\s*(\w+) = ", text))
                things = [module.get(word) for word in words if word in code.co_names]
                found += [one for thing in things if type(thing) not in (str, bytes) for one in _texts(thing)]
                written = (
                    one
                    for thing in code.co_consts
                    for one in _texts(thing)
                    if re.search(f"[\"']{re.escape(one)}[\"']", text)
                )
                found += [
                    sample(one) or one if _LOOKS_LIKE_PATTERN.search(one) else one for one in written if one != key
                ]
    return [text for text in dict.fromkeys(found) if not _is_prose(text) and len(text) <= _MAX_WORD_LENGTH]


def _is_written(thing: Any, text: str, source: str) -> bool:
    return type(thing) is re.Pattern or (str(thing) if type(thing) is int else text) in source


def _is_prose(text: str) -> bool:
    return text.count(" ") >= 2 or "\n" in text.strip()


def _texts(constant: Any) -> Iterator[str]:
    kind = type(constant)
    if kind is str:
        yield constant
    elif kind is bytes:
        yield constant.decode("utf-8", "surrogateescape")
    elif kind is int and 1 < abs(constant) < _MAX_NUMBER:
        yield from (str(constant + step) for step in (0, 1, -1))
    elif kind is re.Pattern:
        yield sample(constant.pattern) or ""
    elif kind in (tuple, list, set, frozenset, dict):
        members = [member for member in constant if type(member) in (str, bytes)]
        for member in sorted(members, key=repr)[:_MAX_MEMBERS]:
            yield from _texts(member)
