"""Maps the bytes that Atheris mutates to an entry and its slots.

The first byte chooses the entry. Fields follow, one a slot, so that text which Atheris copies from a
comparison or the dictionary lands in a slot as it is. A field's first byte may choose an encoding.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..core import encoders
from ..core.inputs import Case, Value
from ..drivers.base import Entry

_SEPARATOR = b"\x1f"
_ABSENT = b"\0"
_BARE = Case()
_MAX_STYLES = 8


class InputCodec:
    def __init__(
        self, entries: Sequence[Entry], styles: Sequence[tuple[str, ...]], base_cases: dict[Entry, Case]
    ) -> None:
        self.entries = entries
        self.styles = list(dict.fromkeys([("literal",), *filter(None, styles)]))[:_MAX_STYLES]
        self.base_cases = base_cases

    def decode(self, data: bytes) -> tuple[Entry, Case]:
        entry = self.entries[data[0] % len(self.entries)] if data else self.entries[0]
        fields = data[1:].split(_SEPARATOR)
        case = self.base_cases.get(entry, _BARE).with_values({})
        for index, where in enumerate(entry.slots):
            field = fields[index] if index < len(fields) else None
            if field is None or field[:1] == _ABSENT:
                if entry.is_required(where):
                    case.values[where] = entry.harmless(where)
            elif case.accepts(where):
                is_styled = bool(field) and field[0] <= len(self.styles)
                style = self.styles[field[0] - 1] if is_styled else ()
                if "literal" in style and not entry.takes_literal(where):
                    style = ()
                case.values[where] = Value(field[is_styled:].decode("utf-8", "ignore"), style)
        return entry, case

    def encode(self, entry: Entry, case: Case) -> bytes:
        fields = []
        for where in entry.slots:
            value = case.values.get(where)
            if value is None:
                fields.append(_ABSENT)
            else:
                style = bytes([self.styles.index(value.encodings) + 1]) if value.encodings in self.styles else b""
                fields.append(style + encoders.to_bytes(value.text))
        return bytes([self.entries.index(entry)]) + _SEPARATOR.join(fields)
