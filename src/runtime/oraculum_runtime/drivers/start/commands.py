"""Runs a command line inside this process, so that it meets the same stand-ins as the target."""

from __future__ import annotations

import functools
import importlib.metadata
import os
import re
import runpy
import shutil
import sys
from pathlib import Path

from ...core import workspace
from ...services import outside_paths, packages, variables
from .. import handover, loader, server_commands
from . import subcommands
from .launch import INITIALISE, MIGRATE, SERVE, WRITE, Command

FILE_COMMANDS = ("mkdir", "touch", "cp")
# Starts a word that is a path from the source root.
IN_CHECKOUT = "$SOURCE/"
_PYTHON = re.compile(r"python[\d.]*")
_SERVING_WORDS = re.compile(r"run_?server\w*|serve|server")

# The files that were run as scripts, which no module then stands for.
scripts_run: set[str] = set()


@functools.cache
def _installed_scripts() -> dict[str, str]:
    points = (point for package in importlib.metadata.distributions() for point in package.entry_points)
    installed = {point.name: point.value for point in points if point.group == "console_scripts"}
    return {**installed, **packages.console_scripts}


def is_python_program(name: str) -> bool:
    return bool(_PYTHON.fullmatch(name)) or name in server_commands.SERVERS or name in _installed_scripts()


def _without_python(words: list[str]) -> list[str]:
    """`python -m gunicorn` is `gunicorn`."""
    at = words.index("-m") + 1 if "-m" in words[:3] and _PYTHON.fullmatch(words[0]) else 0
    return words[at:] if words[at:] and words[at] in server_commands.SERVERS else words


def is_server(words: list[str]) -> bool:
    return _without_python(words)[0] in server_commands.SERVERS or any(map(_SERVING_WORDS.fullmatch, words[1:4]))


def enter(command: Command) -> None:
    """Takes on its folder and its variables."""
    folder = outside_paths.moved(command.folder) if command.folder.startswith("/") else command.folder
    # An earlier command, which has failed, may have been meant to make it.
    os.chdir(next(path for path in (Path(workspace.root, folder), Path(workspace.root)) if path.is_dir()))
    variables.set_unless_given(command.environment)
    listed = [one for one in command.environment.get("PYTHONPATH", "").split(":") if one]
    folders = [os.path.realpath(outside_paths.moved(one)) for one in listed]
    sys.path[:0] = [folder for folder in folders if workspace.is_within(folder, workspace.scratch)]


def run(command: Command) -> None:
    words = [
        os.path.join(workspace.root, word.removeprefix(IN_CHECKOUT)) if word.startswith(IN_CHECKOUT) else word
        for word in _without_python(command.words)
    ]
    if words[-1] in (SERVE, INITIALISE, MIGRATE):
        subcommands.choose(words.pop())
    if words[0] in (*FILE_COMMANDS, WRITE):
        _change_files(words)
    elif words[0] in server_commands.SERVERS:
        sys.argv = words
        handover.take(server_commands.load(words))
    elif _PYTHON.fullmatch(words[0]):
        _run_python(words[1:])
    elif words[0] in _installed_scripts():
        sys.argv = words
        sys.path.append(os.getcwd())
        # Settings for development, which Flask reads from `.flaskenv`, do not override these.
        variables.set_unless_given({"FLASK_DEBUG": "0"} if words[0] == "flask" else {})
        sys.exit(importlib.metadata.EntryPoint(words[0], _installed_scripts()[words[0]], "").load()())
    else:
        raise FileNotFoundError(f"`{words[0]}` is neither Python, a server that is known, nor a console script")


def _run_python(arguments: list[str]) -> None:
    while arguments and arguments[0].startswith("-") and arguments[0] != "-m":
        arguments = arguments[2 if arguments[0] in ("-W", "-X") else 1 :]
    if arguments[:1] == ["-m"]:
        sys.argv = arguments[1:]
        sys.path.insert(0, os.getcwd())
        scripts_run.update(sys.argv[0].replace(".", "/") + end for end in (".py", "/__main__.py"))
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    elif arguments:
        path = Path(os.path.realpath(outside_paths.moved(arguments[0])))
        sys.argv = [str(path), *arguments[1:]]
        scripts_run.add(workspace.relative(str(path)))
        loader.run_as_script(path)


def _change_files(words: list[str]) -> None:
    paths = [Path(outside_paths.moved(word)) for word in words[1:] if not word.startswith("-")]
    if words[0] == "mkdir":
        for path in paths:
            path.mkdir(parents=True, exist_ok=True)
        return
    written = paths[:1] if words[0] == WRITE else paths[-1:] if words[0] == "cp" else paths
    for path in written:
        path.parent.mkdir(parents=True, exist_ok=True)
        if words[0] == WRITE:
            path.write_text(variables.filled(words[2]))
        elif words[0] == "touch":
            path.open("a").close()
        elif paths[0].is_dir():
            shutil.copytree(paths[0], path, dirs_exist_ok=True)
        elif paths[0].resolve() != path.resolve():
            shutil.copy(paths[0], path)
