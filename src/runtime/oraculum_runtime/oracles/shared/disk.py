"""Compares folders before and after a call, so that it does not matter which library wrote to them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from typing import Any

from ...core import workspace
from ...core.markers import has_word
from ...services import files


@contextlib.contextmanager
def changes_near(arguments: Iterable[Any]) -> Iterator[list[str]]:
    """Yields a list that afterwards holds the new files named by input. They are removed after the entry returns."""
    appeared: list[str] = []
    announced: list[str] = []
    with files.unobserved():
        folders = _folders_near(arguments)
        before = _listing(folders)

    def on_file(path: str, creates: bool) -> None:
        if creates and not files.exists(path):
            announced.append(os.path.realpath(path))

    files.listeners.append(on_file)
    try:
        yield appeared
    finally:
        files.listeners.remove(on_file)
        with files.unobserved():
            # Code that only resolves a path, in order to refuse it, has us plant a file there.
            appeared.extend(filterfalse(files.is_as_planted, sorted({*announced, *(_listing(folders) - before)})))
        for path in appeared:
            files.remove_later(path)


def _folders_near(arguments: Iterable[Any]) -> set[str]:
    """Each path that the call was given, with links resolved, and every folder above it in scratch."""
    folders = set()
    for given in (os.getcwd(), *map(files.as_path, arguments)):
        folder = os.path.realpath(given) if given else "/"
        while workspace.is_within(folder, workspace.scratch) and folder not in folders:
            folders.add(folder)
            folder = os.path.dirname(folder)
    return folders


def _listing(folders: Iterable[str]) -> set[str]:
    paths: set[str] = set()
    for folder in folders:
        with contextlib.suppress(OSError):
            names = os.listdir(folder)
            if has_word("/".join(names)):
                paths.update(os.path.join(folder, name) for name in names if has_word(name))
    return paths
