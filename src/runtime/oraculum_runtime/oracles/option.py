"""Option injection: the input became an option of a fixed program, where harmless input is an operand."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from ..core.markers import MARKER
from ..core.observation import Observation, Record
from .command import Command, commands_in, with_first_command
from .shared.base import Evidence, usual_text, was_sent

_OPTION = f"--{MARKER}"
# Each has an option that runs a program, or reads or writes a file, and takes it after operands too.
_HARMFUL = frozenset(
    {
        *("hg", "svn", "curl", "wget", "aria2c", "tar", "zip", "7z", "rsync", "grep", "rg", "sed", "sort", "man"),
        *("ffmpeg", "convert", "magick", "gs", "pandoc", "wkhtmltopdf", "nmap", "tcpdump", "pip", "npm", "make"),
        *("psql", "mysql", "mysqldump", "pg_dump", "sendmail", "yt-dlp", "youtube-dl", "find"),
    }
)
_HARMFUL_BEFORE_OPERANDS = frozenset({"ssh", "scp", "sftp", "awk", "gpg"})
_HARMFUL_IN_GIT = frozenset(
    {"log", "show", "diff", "blame", "grep", "archive", "clone", "fetch", "pull", "push", "ls-remote"}
)
# Their options do nothing that their operands could not.
_INERT = frozenset({"echo", "printf", "true", "false", "test", "[", "sleep", "expr"})


class Option(Command):
    def probes(self, harmless: Observation) -> Iterable[str]:
        return (_OPTION, f"x {_OPTION}", *super().probes(harmless))

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        for words, record in _given_the_option(with_first_command(seen)):
            if _is_harmful(words):
                summary = f"the input became an option of `{os.path.basename(words[0])}`"
                return Evidence("option", summary, record["text"], usual_text(harmless))
        return super().examine(seen, harmless)

    def doubt(self, seen: Observation, harmless: Observation) -> str | None:
        for words, _ in _given_the_option(seen):
            program = os.path.basename(words[0])
            return f"the input can look like an option to `{program}`, and what its options do is not known"
        return super().doubt(seen, harmless)


def _given_the_option(seen: Observation) -> Iterator[tuple[tuple[str, ...], Record]]:
    for record in seen.records if was_sent(_OPTION, seen) else ():
        commands = filter(_takes_as_option, commands_in(tuple(record.get("argv", ()))))
        yield from ((words, record) for words in commands)


def _is_harmful(words: tuple[str, ...]) -> bool:
    program, before = os.path.basename(words[0]), words[1 : words.index(_OPTION)]
    operands = [word for word in before if not word.startswith("-")]
    if program == "git":
        return not operands or not _HARMFUL_IN_GIT.isdisjoint(operands)
    # In tar's old style, letters with no dash take the words after them.
    if program == "tar" and len(before) == 1 and "f" in before[0]:
        return False
    return program in _HARMFUL or (program in _HARMFUL_BEFORE_OPERANDS and not operands)


def _takes_as_option(words: tuple[str, ...]) -> bool:
    if _OPTION not in words[1:] or os.path.basename(words[0]) in _INERT:
        return False
    before = words[: words.index(_OPTION)]
    # After another option it may be that one's value, and only the program knows.
    may_be_value = len(before) > 1 and before[-1].startswith("-") and "=" not in before[-1]
    return not may_be_value and {"--", "--end-of-options"}.isdisjoint(before)
