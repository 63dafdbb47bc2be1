"""Repairs a start that failed for want of a file or a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

from ...core import workspace
from ...hooks import state
from ...services import outside_paths
from . import checkout
from .launch import WRITE, Command, Launch

_SAMPLE_WORDS = re.compile(r"[._-](example|sample|template|dist|default|tmpl|tpl)|(example|sample)[._-]", re.IGNORECASE)
_SETTINGS_FILE = re.compile(r".*\.(cfg|conf|ini|ya?ml|toml|json|env|py)")
_SAYS_ABSENT = re.compile("exist|found|missing|no such", re.IGNORECASE)
_PATH_IN_TEXT = re.compile(r"""(?<![\w/:])/[\w./-]+|(?:(?<=irectory )|(?<=older )|(?<=ile ))['"][\w./-]+""")
_MAX_FILES_NOTED = 2000

# The files and databases in scratch that the start has tried to open, the latest last.
_opened: list[str] = []


def watch() -> None:
    def note(arguments: tuple[Any, ...]) -> None:
        if isinstance(arguments[0], (str, os.PathLike)) and not state.is_in_call:
            _opened.append(os.path.abspath(arguments[0]))
            del _opened[:-_MAX_FILES_NOTED]

    for event in ("open", "sqlite3.connect"):
        state.listen(event, note)


def from_sample(launch: Launch, is_wanted: Callable[[str], bool]) -> bool:
    """The manual says to copy such a file."""
    for sample in checkout.named(rf".*({_SAMPLE_WORDS.pattern}).*"):
        real = os.path.join(os.path.dirname(sample), _SAMPLE_WORDS.sub("", os.path.basename(sample)))
        is_renamed = not re.match(r"(example|sample)\.(?!env)\w+$", os.path.basename(sample))
        if is_renamed and not checkout.exists(real) and is_wanted(real):
            return launch.add_repair(f"{real} is a copy of {sample}", Command(["cp", sample, real]))
    return False


def _from_sample_elsewhere(launch: Launch, path: str) -> bool:
    """For a file of settings whose sample lies in another folder, or has another name."""
    name = os.path.basename(path)
    if not _SETTINGS_FILE.fullmatch(name):
        return False
    samples = checkout.named(rf".*({_SAMPLE_WORDS.pattern}).*")
    real_names = {sample: _SAMPLE_WORDS.sub("", os.path.basename(sample)) for sample in samples}
    fitting = [sample for sample, real in real_names.items() if real == name]
    # Libraries look for files of their own in the checkout. Elsewhere, the deployment has named it.
    if not workspace.is_within(path, workspace.root):
        fitting += [sample for sample, real in real_names.items() if real.endswith(os.path.splitext(name)[1])]
    own = os.path.relpath(path, workspace.root)
    return any(
        launch.add_repair(f"{_shown(path)} is a copy of {one}", Command(["cp", one, own])) for one in fitting[:1]
    )


def _shown(path: str) -> str:
    return workspace.portable(path).removeprefix("/$SOURCE/").removeprefix("/$SCRATCH/system")


def outside_folder(launch: Launch, causes: list[BaseException], said: str) -> bool:
    paths = [str(cause.filename) for cause in causes if isinstance(cause, OSError) and cause.filename]
    tops = [*outside_paths.refused, *filter(None, map(outside_paths.top_of, paths))]
    new = sorted(set(tops) - set(launch.outside_folders))
    launch.outside_folders += new
    return bool(new)


def _absent(causes: list[BaseException], said: str) -> list[str]:
    """The paths in scratch that the error is about."""
    paths = [str(cause.filename) for cause in causes if isinstance(cause, FileNotFoundError) and cause.filename]
    if "unable to open database file" in said:
        paths += [path for path in _opened if not os.path.isdir(os.path.dirname(path))][-1:]
    # Some say so in their own words.
    paths += [one.lstrip("'\"") for one in _PATH_IN_TEXT.findall(said) if _SAYS_ABSENT.search(said)]
    paths = [os.path.abspath(outside_paths.moved(name)) for name in paths if not name.endswith(".pyc")]
    return [path for path in paths if workspace.is_within(path, workspace.scratch) and not os.path.exists(path)]


def named(launch: Launch, causes: list[BaseException], said: str) -> bool:
    """A file that has a sample, or a folder."""
    for path in _absent(causes, said):
        own = os.path.relpath(path, workspace.root)
        if from_sample(launch, own.__eq__) or _from_sample_elsewhere(launch, path):
            return True
        is_folder = "." not in os.path.basename(path).lstrip(".") and path not in _opened
        folder = path if is_folder else os.path.dirname(path)
        if not os.path.isdir(folder):
            command = Command(["mkdir", os.path.relpath(folder, workspace.root)])
            return launch.add_repair(f"the folder {_shown(folder)} exists", command)
    return False


def empty(launch: Launch, causes: list[BaseException], said: str) -> bool:
    """Only for what was opened: a program that is not installed is not made up for by an empty file."""
    for path in (path for path in _absent(causes, said) if path in _opened):
        own = os.path.relpath(path, workspace.root)
        content = "{}" if path.endswith(".json") else "<made-up secret>" if re.search("secret|key", own) else ""
        return launch.add_repair(f"{_shown(path)} exists, and holds nothing of use", Command([WRITE, own, content]))
    return False


def settings(launch: Launch, causes: list[BaseException], said: str) -> bool:
    """A file of settings that was looked for and is not there may only cause a failure later."""
    if from_sample(launch, lambda file: os.path.basename(file) in said or f"{workspace.root}/{file}" in _opened):
        return True
    absent = [path for path in _opened if workspace.is_within(path, workspace.scratch) and not os.path.exists(path)]
    return any(_from_sample_elsewhere(launch, path) for path in dict.fromkeys(absent))
