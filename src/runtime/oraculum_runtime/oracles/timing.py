"""Timing leaks: the outsider's own text is compared with a secret by `==`, which stops at the first difference."""

from __future__ import annotations

from typing import Any

from ..core.markers import has_marker, has_word
from ..core.observation import Observation, Record, text_of
from .shared.base import Evidence
from .shared.observed import Observed

_MIN_SECRET_LENGTH = 8


class Timing(Observed):
    blind_spot = "no time was measured"

    def install(self) -> None:
        super().install()
        self._compared: list[tuple[Record, str]] = []

    def see_value(self, value: Any) -> Record:
        """The other side may be a secret, so only its length is kept."""
        text = (text_of(value) or "") if isinstance(value, (str, bytes)) else ""
        kept = text if has_word(text) else ""
        self._compared.append(({"text": kept, "length": len(text), "is_bytes": isinstance(value, bytes)}, text))
        return self._compared[-1][0]

    def finish(self, seen: Observation) -> None:
        """What the response gives away, as it does an ETag or a CSRF token, is no secret."""
        shown = f"{seen.response.headers} {seen.response.body}" if seen.response else ""
        for record, text in self._compared:
            if not record["text"] and text in shown:
                record["length"] = 0
        self._compared.clear()

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        operands = [record for record in seen.records if "length" in record]
        for pair in zip(operands[::2], operands[1::2]):
            given, secret = sorted(pair, key=lambda record: not record["text"])
            is_secret = not secret["text"] and secret["length"] >= _MIN_SECRET_LENGTH
            if has_marker(given["text"]) and is_secret and given["is_bytes"] == secret["is_bytes"]:
                summary = f"the input was compared with {secret['length']} other characters, up to the first difference"
                assumption = "that value is a secret, and the outsider can measure the difference; no time was measured"
                return Evidence("observed", summary, given["text"], "", (assumption,))
        return None
