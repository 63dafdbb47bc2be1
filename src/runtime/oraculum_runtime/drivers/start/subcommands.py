"""Chooses a program's subcommand from its own parser, and answers its questions as an operator in a hurry would."""

from __future__ import annotations

import argparse
import builtins
import getpass
import re
import secrets
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ...hooks.imports import after_import
from . import required_arguments
from .launch import INITIALISE, MIGRATE, SERVE

# For each purpose, the names that such a subcommand has, the likeliest first.
_NAMES = {
    SERVE: ("serve", "server", "run-?server", "web-?(server|ui)?", "run", "start", "api"),
    INITIALISE: ("install", "init", "initiali[sz]e", "(init|create|setup)-?(db|database)", "setup", "db (init|create)"),
    MIGRATE: ("migrate", "(db|database) (upgrade|migrate)", "upgrade-?db", "upgrade"),
}
_SAYS_IT_SERVES = re.compile(r"\bweb\b|\bhttp\b|\b(run|start|launch)s? (\w+ ){0,3}server\b", re.IGNORECASE)
_OPERATOR = "operator"
_MAX_ANSWERS = 50

# The subcommand that was chosen.
chosen: list[str] = []
_answers = 0


class NoSuchSubcommand(BaseException):
    """The program has no subcommand for the purpose."""


def is_initialiser(program: str) -> bool:
    """Such as `shop-init`: a program of its own in place of a subcommand."""
    usual = "|".join((*_NAMES[INITIALISE], *_NAMES[MIGRATE]))
    return re.search(f"-({usual})$|^({usual})-", program.replace("_", "-")) is not None


def choose(purpose: str) -> None:
    """The first parser that is asked to read the command line gets the subcommand added."""
    is_pending = True

    def add(helps: Mapping[str, str]) -> None:
        nonlocal is_pending
        is_pending = False
        fitting = [one for usual in _NAMES[purpose] for one in helps if re.fullmatch(usual, one.replace("_", "-"))]
        fitting += [name for name, text in helps.items() if purpose == SERVE and _SAYS_IT_SERVES.search(text)]
        chosen[:] = next(iter(fitting), "").split()
        if not chosen and purpose != SERVE:
            raise NoSuchSubcommand

    parse = argparse.ArgumentParser.parse_known_args

    def parse_known_args(parser: Any, args: Any = None, namespace: Any = None) -> Any:
        choices = [name for action in parser._actions if not action.option_strings for name in action.choices or ()]
        if is_pending and not args and (choices or parser.add_help):
            described = (one for action in parser._actions for one in getattr(action, "_choices_actions", ()))
            add({**dict.fromkeys(map(str, choices), ""), **{one.dest: one.help or "" for one in described}})
            sys.argv += required_arguments.of_argparse(parser, chosen) if purpose == SERVE else chosen
            args = None
        return parse(parser, args, namespace)

    def patch_click(core: Any) -> None:
        owner = next(kind for kind in core.Command.__mro__ if "make_context" in vars(kind))
        make_context = owner.make_context

        def make_context_with_subcommand(command: Any, info_name: Any, args: Any, *rest: Any, **extra: Any) -> Any:
            if is_pending and not args:
                quietly = {**extra, "resilient_parsing": True}
                # Options such as Flask's `--app` decide which subcommands there are.
                known = _click_subcommands(command, lambda: make_context(command, info_name, [], *rest, **quietly))
                add({name: getattr(one, "help", "") or "" for name, one in known.items()})
                serving = known.get(" ".join(chosen), command) if purpose == SERVE else None
                args = [*chosen, *required_arguments.of_click(serving)]
                sys.argv += args
            return make_context(command, info_name, args, *rest, **extra)

        owner.make_context = make_context_with_subcommand

    argparse.ArgumentParser.parse_known_args = parse_known_args  # type: ignore[method-assign,assignment]
    after_import("click.core", patch_click)


def _click_subcommands(group: Any, make_context: Callable[[], Any]) -> dict[str, Any]:
    """An inner one is known by its name alone."""
    if not hasattr(group, "list_commands"):
        return {}
    names = dict(getattr(group, "commands", {}))
    if not any(re.fullmatch(usual, name) for name in names for usual in _NAMES[SERVE]) or len(names) <= 3:
        context = make_context()
        names.update({name: group.get_command(context, name) for name in group.list_commands(context)})
    # Flask-Migrate's `db init` and `db migrate` write migrations, and apply none.
    inner = [f"{name} {one}" for name, command in names.items() for one in getattr(command, "commands", ())]
    inner = [one for one in inner if one not in ("db init", "db migrate") or "db upgrade" not in inner]
    return {**names, **dict.fromkeys(inner)}


def answer_prompts() -> None:
    builtins.input = getpass.getpass = _answer  # type: ignore[assignment]
    after_import("click.termui", _patch_click_prompts)


_password = f"Aa1!{secrets.token_hex(12)}"


def _answer(question: Any = "", *_: Any, **__: Any) -> str:
    global _answers
    _answers += 1
    if _answers > _MAX_ANSWERS:
        raise EOFError("it keeps asking questions")
    question = re.sub(r"\x1b\[[\d;]*m", "", str(question))
    text = question.lower()
    if re.search(r"\[y(es)?/no?\]|\(y(es)?/no?\)", text):
        has_default = re.search(r"\[(Y/n|y/N)\]", question)
        return "" if has_default and not re.search("continue|proceed|sure|overwrite|replace|delete", text) else "y"
    if "[" in text:
        return ""
    return _password if re.search("pass|repeat", text) else f"{_OPERATOR}@mail.invalid" if "mail" in text else _OPERATOR


def _patch_click_prompts(termui: Any) -> None:
    """click writes the question itself, and then asks with a blank."""
    build, last = termui._build_prompt, [""]

    def build_prompt(*args: Any, **kwargs: Any) -> Any:
        last[0] = build(*args, **kwargs)
        return last[0]

    termui._build_prompt = build_prompt
    termui.visible_prompt_func = lambda _: _answer(last[0])
    termui.hidden_prompt_func = lambda _: _answer("password")
    confirm = termui.confirm
    # A refusal would end the command.
    termui.confirm = lambda *args, **kwargs: bool(kwargs.get("abort")) or confirm(*args, **kwargs)
