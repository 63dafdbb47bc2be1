"""Programs that run one of their arguments: as code, or as a command on another machine."""

from __future__ import annotations

import os
import re

# Each language, with its programs and the option that takes code.
_INTERPRETERS = (
    ("Python", re.compile(r"(python|pypy)[\d.]*"), re.compile(r"-[A-Za-z]*c")),
    ("JavaScript", re.compile(r"node(js)?|bun"), re.compile(r"-[ep]|--eval|--print")),
    ("Perl", re.compile("perl"), re.compile(r"-[a-z]*[eE]")),
    ("Ruby", re.compile("ruby"), re.compile(r"-[a-z]*e")),
    ("PHP", re.compile(r"php[\d.]*"), re.compile("-r")),
)
# From the synopsis in ssh(1).
_SSH_OPTIONS_WITH_VALUE = frozenset("BbcDEeFIiJLlmOoPpQRSWw")


def code_in(words: tuple[str, ...]) -> tuple[str, str] | None:
    """The language and the code."""
    for language, program, option in _INTERPRETERS:
        if words and program.fullmatch(os.path.basename(words[0])):
            for word, following in zip(words[1:], words[2:]):
                if option.fullmatch(word):
                    return language, following
                if not word.startswith("-"):
                    break
    return None


def remote_script(words: tuple[str, ...]) -> str | None:
    """ssh joins the words after the host, and the shell there reads them again."""
    if not words or os.path.basename(words[0]) != "ssh":
        return None
    rest, has_host = list(words[1:]), False
    while rest and (rest[0].startswith("-") or not has_host):
        word = rest.pop(0)
        has_host |= not word.startswith("-")
        if len(word) == 2 and word[0] == "-" and word[1] in _SSH_OPTIONS_WITH_VALUE:
            del rest[:1]
    return " ".join(rest) or None
