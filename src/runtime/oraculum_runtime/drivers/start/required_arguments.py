"""Gives a serving command the arguments that its parser insists on, such as a folder to serve."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...core import workspace
from . import checkout

_SETTINGS = r".*(conf|settings|example|sample).*\.(cfg|conf|ini|ya?ml|toml|json)"


def of_argparse(parser: argparse.ArgumentParser, subcommand: Sequence[str]) -> Iterator[str]:
    """With the subcommand in its place among them."""
    for action in sorted(parser._actions, key=lambda action: not action.option_strings):
        if isinstance(action.choices, dict) and subcommand and subcommand[0] in action.choices:
            yield subcommand[0]
            yield from of_argparse(action.choices[subcommand[0]], subcommand[1:])
        elif subcommand and not action.option_strings and subcommand[0] in (action.choices or ()):
            yield subcommand[0]
        elif action.required and action.nargs not in ("*", "?", argparse.REMAINDER, argparse.PARSER):
            yield from (*action.option_strings[:1], _value(action.dest, action.choices))


def of_click(command: Any) -> Iterator[str]:
    for one in getattr(command, "params", ()):
        if one.required and not any(name in os.environ for name in [one.envvar] if isinstance(name, str)):
            option = one.opts[:1] if one.param_type_name == "option" else []
            yield from (*option, _value(one.name, getattr(one.type, "choices", None)))


def _value(name: str, choices: Any) -> str:
    if choices:
        return str(next(iter(choices)))
    if "port" in name or "host" in name:
        return "8000" if "port" in name else "localhost"
    if re.search("conf|settings|ini", name) and (samples := checkout.named(_SETTINGS)):
        return os.path.join(workspace.root, samples[0])
    path = Path(workspace.scratch, "tmp", name)
    if re.search("file|script|target|conf", name):
        path = path.with_suffix("" if "conf" in name else ".py")
        path.touch()
    else:
        path.mkdir(exist_ok=True)
    return str(path)
