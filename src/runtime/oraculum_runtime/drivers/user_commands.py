"""Finds and runs the project's own click command for making a user."""

from __future__ import annotations

import contextlib
import functools
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core import workspace
from ..core.errors import Blocked
from . import loader
from .frameworks.base import Application
from .frameworks.layers import own_attributes
from .identity import PASSWORD, address_of

_DEFINES_ONE = re.compile(rb"""\.(option\(\s*["']--?[\w-]*passw|password_option\(|argument\(\s*["']passw)""")
_MAKES = re.compile("create|add|new|make|init|register")
_RANK = re.compile("admin|super|staff")


@functools.cache
def _commands() -> dict[str, Any]:
    """By their names. They are those that take a password."""
    modules = []
    for path in sorted(Path(workspace.root).rglob("*.py")):
        name = workspace.relative(str(path))
        if "test" not in name and path.is_file() and _DEFINES_ONE.search(path.read_bytes()):
            # The search goes on without it, and says that it got no account if it then gets none.
            with contextlib.suppress(Blocked):
                modules.append(loader.import_file(name))
    kind = getattr(sys.modules.get("click"), "Command", None)
    found = [
        one for module in modules for one in own_attributes(module).values() if kind and issubclass(type(one), kind)
    ]
    return {
        one.name: one
        for one in found
        if _MAKES.search(f"{one.name} {getattr(one.callback, '__name__', '')}")
        and any("passw" in parameter.name for parameter in one.params)
    }


def command_lines(name: str, *, is_administrator: bool) -> Iterator[str]:
    for command in _commands().values():
        if is_administrator or not _RANK.search(command.name):
            words = [word for one in command.params for word in _words_for(one, name, is_administrator)]
            yield shlex.join([command.name, *words])


def _words_for(parameter: Any, name: str, is_administrator: bool) -> list[str]:
    option = parameter.opts[:1] if parameter.param_type_name == "option" else []
    if getattr(parameter, "is_flag", False):
        return option if is_administrator and _RANK.search(parameter.name) else []
    if choices := [str(one) for one in getattr(parameter.type, "choices", ())]:
        return [*option, max(choices[::-1], key=lambda one: bool(_RANK.search(one)) == is_administrator)]
    if "passw" in parameter.name or "mail" in parameter.name:
        return [*option, PASSWORD if "passw" in parameter.name else address_of(name)]
    is_needed = parameter.required or getattr(parameter, "prompt", None) or re.search("name|login", parameter.name)
    return [*option, name] if is_needed else []


def run(application: Application, line: str) -> bool:
    name, *words = shlex.split(line)
    if name not in _commands():
        return False
    extra: dict[str, Any] = {}
    with contextlib.ExitStack() as contexts:
        for layer in application.layers():
            if hasattr(layer, "test_request_context") and hasattr(layer, "wsgi_app"):
                from flask.cli import ScriptInfo

                contexts.enter_context(layer.app_context())
                extra["obj"] = ScriptInfo(create_app=lambda *_, app=layer: app)
        try:
            _commands()[name].main(words, name, standalone_mode=False, **extra)
        except SystemExit as leaving:
            return not leaving.code
    return True
