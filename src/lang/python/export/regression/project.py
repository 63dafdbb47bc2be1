"""Sets the project up as its operator would."""

from __future__ import annotations

import contextlib
import importlib.metadata
import io
import os
import re
import runpy
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .forks import in_fork
from .isolation import load

MAX_LAYERS = 8
INNER_NAMES = ("app", "application", "wsgi_app", "__self__")


def run_command(words: list[str], folder: str, run: Callable[[list[str]], None]) -> None:
    """In a fork, where the same limits hold, and where no prompt is answered."""

    def work() -> None:
        os.chdir(folder)
        sys.path[:0] = [os.getcwd(), os.path.abspath("src")]
        sys.stdin = io.StringIO()
        try:
            run(words)
        except SystemExit as leaving:
            if leaving.code:
                raise

    try:
        in_fork(work)
    except RuntimeError as error:
        raise RuntimeError(f"`{' '.join(words)}` failed with {error}") from None


def run_click_command(application: Any, words: list[str]) -> None:
    """The project's command of that name, from a file that asks for a password."""
    sources = (path for path in sorted(Path.cwd().rglob("*.py")) if "test" not in str(path.relative_to(Path.cwd())))
    asks = rb"""(option|argument)\(\s*["'][\w-]*passw|password_option"""
    modules = [load(f"{path}:__dict__") for path in list(sources) if re.search(asks, path.read_bytes())]
    kind = importlib.import_module("click").Command
    found = [one for names in modules for one in names.values() if issubclass(type(one), kind) and one.name == words[0]]
    if not found:
        raise LookupError("the project has no such command")
    with getattr(flask_within(application), "app_context", contextlib.nullcontext)():
        found[0].main(words[1:], words[0], standalone_mode=False)


def flask_within(application: Any) -> Any:
    """Under the middleware round it. None if it is not Flask's."""
    for _ in range(MAX_LAYERS):
        if application is None or hasattr(application, "app_context"):
            return application
        application = next(filter(None, (getattr(application, name, None) for name in INNER_NAMES)), None)
    return None


def run_program(words: list[str]) -> None:
    """A Python script, module or console script, or a plain change to files."""
    program, *rest = words
    paths = [Path(word) for word in rest if not word.startswith("-")]
    if program == "mkdir":
        for path in paths:
            path.mkdir(parents=True, exist_ok=True)
    elif program == "touch":
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    elif program == "cp":
        shutil.copy(paths[0], paths[-1])
    elif not re.fullmatch(r"python[\d.]*", program):
        points = (point for package in importlib.metadata.distributions() for point in package.entry_points)
        script = next((one for one in points if (one.group, one.name) == ("console_scripts", program)), None)
        if script is None:
            raise LookupError(f"no installed package has the program {program}")
        sys.argv = words
        sys.exit(script.load()())
    elif rest[0] == "-m":
        sys.argv = rest[1:]
        runpy.run_module(rest[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = rest
        sys.path.insert(0, str(Path(rest[0]).resolve().parent))
        runpy.run_path(rest[0], run_name="__main__")


def make_tables(application: Any) -> None:
    """Those of Flask-SQLAlchemy's models that are not there yet."""
    flask = flask_within(application)
    extension: Any = getattr(flask, "extensions", {}).get("sqlalchemy")
    if extension is not None:
        with flask.app_context():
            getattr(extension, "db", extension).create_all()
