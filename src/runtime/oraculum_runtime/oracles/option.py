"""Option injection: the input became an option of a fixed program, where harmless input is an operand."""

from __future__ import annotations

import os
from collections.abc import Iterable

from ..core.markers import MARKER
from ..core.observation import Observation
from .command import Command, commands_in
from .shared.base import Evidence, usual_text, was_sent

_OPTION = f"--{MARKER}"
# Their options do nothing that their operands could not.
_INERT = frozenset({"echo", "printf", "true", "false", "test", "[", "sleep", "expr"})


class Option(Command):
    def probes(self, harmless: Observation) -> Iterable[str]:
        return (_OPTION, f"x {_OPTION}", *super().probes(harmless))

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        for record in seen.records:
            for words in commands_in(tuple(record.get("argv", ()))):
                if _takes_as_option(words) and was_sent(_OPTION, seen):
                    program = os.path.basename(words[0])
                    assumption = f"`{program}` has an option that does harm"
                    summary = f"the input became an option of `{program}`"
                    return Evidence("option", summary, record["text"], usual_text(harmless), (assumption,))
        return super().examine(seen, harmless)


def _takes_as_option(words: tuple[str, ...]) -> bool:
    if _OPTION not in words[1:] or os.path.basename(words[0]) in _INERT:
        return False
    before = words[: words.index(_OPTION)]
    # After another option it may be that one's value, and only the program knows.
    may_be_value = len(before) > 1 and before[-1].startswith("-") and "=" not in before[-1]
    return not may_be_value and {"--", "--end-of-options"}.isdisjoint(before)
