"""Follows the input from a call that is in no table to where that call ends.

The marker in the call's arguments is given a tag. Whatever then comes to a driver or an interpreter with the tag has
passed through the flagged call, whichever thread runs it and however much later. What has none came by another line.
"""

from __future__ import annotations

import re
from typing import Any

from ...core.markers import HARMLESS, MARKER, MARKERS, has_word
from ...core.observation import Record
from ...hooks import state
from ...hooks.call import Call
from ...hooks.texts import texts_in

# Letters, like the marker, so that every check treats the two alike.
_TAG = "via"
TAGGED = MARKER + _TAG
_UNTAGGED = re.compile(f"{MARKER}(?!{_TAG})", re.IGNORECASE)
_TAGGED = re.compile(f"({MARKER}){_TAG}", re.IGNORECASE)
_MAX_DEPTH = 6
_MAX_RECORDS = 32

# Marks the record of what the call was given. It shows that input arrived, and is never evidence.
GIVEN = "is_given"


class Trail:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.is_in_use = self._was_given_input = self._is_pending = self._has_ended = self._answers_for_all = False

    def follow(self, call: Call, *, answers_for_all: bool) -> Any:
        """With `answers_for_all`, whatever runs within the call counts, with a tag or without."""
        given = "\n".join(texts_in([call.args, call.kwargs]))
        call.record(untagged(given), **{GIVEN: True})
        self.is_in_use, self._answers_for_all = True, answers_for_all
        self._was_given_input |= has_word(given)
        call.args, call.kwargs = _tagged(call.args, 0), _tagged(call.kwargs, 0)
        result = call.proceed_in_place()
        # What it returns may be run later, as a queryset is. A call that returns nothing has at most stored the text.
        self._is_pending |= has_word(given) and not isinstance(result, (int, float, type(None)))
        return result

    @property
    def is_open(self) -> bool:
        """Whether tagged text that is run now is the flagged call's doing."""
        return self.is_in_use and (state.in_sink.get() or (self._is_pending and not self._has_ended))

    def end(self) -> None:
        """The text has been used. If it comes again, another line may have read it from a store."""
        self._has_ended = True

    def concerns(self, text: str) -> bool:
        return state.in_sink.get() or is_tagged(text) or (self._was_given_input and HARMLESS in text.lower())

    def own_part(self, text: str) -> str:
        """The text, with only those markers left that the flagged call answers for."""
        if self._answers_for_all and state.in_sink.get():
            return untagged(text)
        return untagged(_UNTAGGED.sub(HARMLESS, text)) if self.is_open else MARKERS.sub(HARMLESS, untagged(text))


def is_tagged(text: str) -> bool:
    return TAGGED in text.lower()


def untagged(text: str) -> str:
    return _TAGGED.sub(r"\1", text)


def keep(record: Record) -> None:
    """A call may run many statements of its own before the one that holds the input."""
    records = state.seen.records
    if record not in records and len(records) < _MAX_RECORDS * (2 if has_word(record["text"]) else 1):
        records.append(record)


def _tagged(value: Any, depth: int) -> Any:
    """A container is copied only if it holds the marker, since the call may be meant to fill it."""
    kind = type(value)
    if kind is str:
        return _UNTAGGED.sub(lambda found: found[0] + _TAG, value) if _UNTAGGED.search(value) else value
    if kind is bytes and MARKER.encode() in value:
        return _tagged(value.decode("latin-1"), depth).encode("latin-1")
    if kind not in (list, tuple, dict) or depth > _MAX_DEPTH:
        return value
    members = [part for pair in value.items() for part in pair] if kind is dict else value
    changed = [_tagged(member, depth + 1) for member in members]
    if all(new is old for new, old in zip(changed, members)):
        return value
    return dict(zip(changed[::2], changed[1::2])) if kind is dict else kind(changed)
