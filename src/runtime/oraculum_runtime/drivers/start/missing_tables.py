"""Repairs for a start on PostgreSQL that lacked its tables, or that needs more of the server than it may have."""

from __future__ import annotations

import os
import re
import sys
import traceback
from dataclasses import replace

from ...core import workspace
from ...services import database
from ...services.servers import postgres_models, postgres_scripts, switchboard
from . import checkout, migration_scripts
from .launch import Command, Launch

NO_TABLES = "its database has no tables"
_UNDEFINED = re.compile(rf'(relation|type|schema) "[^"]+" does not exist|{NO_TABLES}')
_BEYOND_THE_SERVER = re.compile(
    r"the private server did not start|extension \S+ is not available|could not open extension control file"
    r"|permission denied to create (extension|role)|must be superuser"
)


def wants_migrations(launch: Launch) -> bool:
    """Tables that are made from the models lack what only the migrations have, such as triggers."""
    return postgres_models.was_empty and bool(_migrations(launch))


def _migrations(launch: Launch) -> list[Command]:
    """Empty if the project has none, or the launch has them already. The project's own script comes first."""
    if launch.migrations and not any(map(migration_scripts.is_upgrade, launch.prepare)):
        return launch.migrations
    serve = launch.serve
    folder = os.path.relpath(os.getcwd(), workspace.root)
    for file in sorted(checkout.named(r"alembic\.ini"), key=lambda one: -checkout.shared_depth(one, f"{folder}/"))[:1]:
        if "flask_migrate" in sys.modules and "script_location" not in checkout.text_of(file):
            named = [one for one in serve.words[1:] if re.fullmatch(r"[\w./]+:[\w()]*", one) and one[0].isalpha()]
            application = {"FLASK_APP": named[-1].rstrip(":")} if named else {}
            command = replace(serve, words=["flask", "db", "upgrade"], environment={**application, **serve.environment})
        else:
            # `alembic` adds no folder to the module path unless its settings say so.
            command = Command(["python", "-m", "alembic", "upgrade", "heads"], os.path.dirname(file), serve.environment)
        return [] if any(step.words == command.words for step in launch.prepare) else [command]
    return []


def migrations(launch: Launch, causes: list[BaseException], said: str) -> bool:
    commands = _migrations(launch) if _UNDEFINED.search(said) else []
    launch.prepare += commands
    return bool(commands)


def scripts(launch: Launch, causes: list[BaseException], said: str) -> bool:
    if launch.runs_sql_scripts_first or not (_UNDEFINED.search(said) and postgres_scripts.scripts()):
        return False
    launch.runs_sql_scripts_first = True
    return True


def stand_in(launch: Launch, causes: list[BaseException], said: str) -> bool:
    found = _BEYOND_THE_SERVER.search(said)
    return found is not None and _use_stand_in(launch, f"with the real server: {found[0]}")


def broken_driver(launch: Launch, causes: list[BaseException], said: str) -> bool:
    """An old release may not run on this Python. The stand-in takes the whole driver's place."""
    faults = (cause for cause in causes if isinstance(cause, (TypeError, AttributeError, NameError)))
    innermost = (frame for fault in faults for frame, _ in list(traceback.walk_tb(fault.__traceback__))[-1:])
    packages = (str(frame.f_globals.get("__name__")).partition(".")[0] for frame in innermost)
    name = next((one for one in packages if database.DRIVERS.get(one) in switchboard.available), None)
    return name is not None and _use_stand_in(launch, f"{name} itself fails on this Python")


def _use_stand_in(launch: Launch, why: str) -> bool:
    if launch.has_postgres_stand_in:
        return False
    launch.has_postgres_stand_in = True
    return launch.add_repair(f"PostgreSQL has a stand-in, since {why}")
