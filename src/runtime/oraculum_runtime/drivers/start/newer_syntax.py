"""Repairs a start that failed on `except A, B:`, which only Python 3.14 reads, where there is no such interpreter."""

from __future__ import annotations

import re
from pathlib import Path

from ...core import workspace
from .launch import Launch

# In Python 2 the same words bind a variable, whose name is neither capitalised nor dotted.
_CLASS = rb"(?:(?:\w+\.)+\w+|_*[A-Z]\w*)"
_BARE_CLASSES = re.compile(rb"^([ \t]*except\*?) (%b(?:, *%b)+):" % (_CLASS, _CLASS), re.MULTILINE)


def with_brackets(source: bytes) -> bytes:
    """The brackets take the place of spaces, so that a finding's position stays true."""
    return _BARE_CLASSES.sub(lambda found: b"%b(%b):" % (found[1], found[2].replace(b", ", b",", 1)), source)


def file_to_repair(causes: list[BaseException]) -> str | None:
    for error in (cause for cause in causes if type(cause) is SyntaxError):
        if error.filename and workspace.is_target(error.filename) and Path(error.filename).is_file():
            source = Path(error.filename).read_bytes()
            if with_brackets(source) != source:
                return workspace.relative(error.filename)
    return None


def repair(launch: Launch, causes: list[BaseException], said: str) -> bool:
    if (file := file_to_repair(causes)) is None:
        return False
    launch.bracketed_files.append(file)
    return launch.add_repair(f"`except A, B:` in {file} is read as on Python 3.14")


def apply(files: list[str]) -> None:
    """In the scratch copy itself, since much of the runtime parses the target's files too."""
    for path in (Path(workspace.root, file) for file in files):
        path.write_bytes(with_brackets(path.read_bytes()))
