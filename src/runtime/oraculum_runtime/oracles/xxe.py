"""XML external entities: the parser opened a canary file that the document named."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..core.observation import Observation
from ..hooks.call import Call
from .shared import canary
from .shared.base import Evidence, Oracle, usual_text
from .shared.documents import document_of, run_to_end


class Xxe(Oracle):
    def install(self) -> None:
        super().install()
        self._canary = canary.CanaryFile()

    def intercept(self, call: Call) -> Any:
        record = call.record(document_of(call))
        self._canary.was_opened()
        try:
            return run_to_end(call)
        finally:
            record["was_read"] = self._canary.was_opened()

    def benign_input(self, word: str) -> str:
        return f"<r>{word}</r>"

    def probes(self, harmless: Observation) -> Iterable[str]:
        for quote in "\"'":
            address = f"{quote}{canary.URL}{quote}"
            general = f"<!DOCTYPE r [<!ENTITY e SYSTEM {address}>]><r>&e;</r>"
            yield from (general, f"{general}<!--", f"<!DOCTYPE r [<!ENTITY % e SYSTEM {address}>%e;]><r/>")
            yield f"<!DOCTYPE r SYSTEM {address}><r/>"

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        # A parser that is handed the canary's name opens it too. That is another flaw.
        if "<!DOCTYPE" not in seen.probe:
            return None
        for record in seen.records:
            if record.get("was_read"):
                return Evidence(
                    "file", "the parser opened a file that the input named", record["text"], usual_text(harmless)
                )
        return None
