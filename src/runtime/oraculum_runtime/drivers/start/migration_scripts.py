"""Finds the shell script with which an operator migrates the database. It often adds the first rows too."""

from __future__ import annotations

import os
import re

from . import checkout, commands, deployments, images
from .launch import Command

_FOR_FIRST_START = r".*(pre[-_]?(start|deploy)|migrat|init|release|set_?up|bootstrap).*\.sh"
_NOT_FOR_A_DEPLOYMENT = re.compile(r"demo|sample|example|fake|reset|drop|downgrade|revision")


def steps(serve: Command, near: str) -> list[Command]:
    """Its Python programs, in the folder of alembic.ini and with the server's variables. Empty if there is none."""
    for settings in sorted(checkout.named(r"alembic\.ini"), key=lambda one: -checkout.shared_depth(one, near))[:1]:
        folder = os.path.dirname(settings)
        for script in checkout.named(_FOR_FIRST_START):
            if not script.startswith(os.path.join(folder, "")) or checkout.is_for_development(script):
                continue
            found = deployments.programs_of(images.of_script(script, checkout.text_of(script), folder))
            is_unfit = any(map(_NOT_FOR_A_DEPLOYMENT.search, [os.path.basename(script), *map(str, found)]))
            if any(map(is_upgrade, found)) and not is_unfit and not any(commands.is_server(one.words) for one in found):
                return [_beside(serve, one) for one in found]
    return []


def _beside(serve: Command, step: Command) -> Command:
    here = os.path.normpath(commands.IN_CHECKOUT + step.folder) + "/"
    words = [word.removeprefix(here) for word in step.words]
    return Command(words, step.folder, {**serve.environment, **step.environment})


def is_upgrade(command: Command) -> bool:
    return "alembic" in command.words[:3] and "upgrade" in command.words
