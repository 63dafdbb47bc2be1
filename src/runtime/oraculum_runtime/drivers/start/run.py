"""Carries a launch out: its environment, its commands, and then the one that serves."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from ...core import workspace
from ...core.errors import Blocked
from ...hooks import limits, rewrite
from ...hooks.imports import after_import
from ...services import django_database, network, outside_paths, stubs, template_tags, variables
from ...services.servers import postgres_scripts, switchboard
from .. import applications, frameworks, handover, loader
from ..frameworks.base import Application
from . import commands, missing_files, missing_tables, newer_syntax, repairs, saved_files, subcommands
from .launch import LOAD, Command, Launch

# What the commands before the server failed with, and what might repair each.
earlier_failures: list[dict[str, Any]] = []
# What those commands came to.
_notes: list[str] = []


def start(launch: Launch, reference: str | None, *, saves: bool) -> Application:
    """With `saves`, the files that the commands leave are kept for later starts."""
    prepare_environment(launch, reference)
    postgres_scripts.is_due = launch.runs_sql_scripts_first
    before = saved_files.listing() if saves else {}
    restored = saved_files.restore(launch)
    save: Callable[[], None] = lambda: None  # noqa: E731
    if restored is None:
        _notes.extend(note for command in launch.prepare for note in _run_in_child(command, launch))
        if saves:
            save = functools.partial(saved_files.save, launch, before, _notes)
        save()
    else:
        _notes.extend(restored)
        django_database.is_migrated = saved_files.has_django_tables
    after_import("django", lambda django: _migrate_after_setup(django, _notes, save))
    commands.enter(launch.serve)
    with limits.starting():
        application = _serve(launch.serve, runs_database_scripts=not launch.prepare)
    if missing_tables.wants_migrations(launch):
        raise Blocked(missing_tables.NO_TABLES)
    application.assumptions[:] = dict.fromkeys([*assumptions(launch), *application.assumptions])
    return application


def prepare_environment(launch: Launch, reference: str | None) -> None:
    switchboard.available -= {switchboard.POSTGRES} if launch.has_postgres_stand_in else set()
    made_up = {
        name: variables.guesses(name)[guess] if isinstance(guess, int) else variables.filled(guess)
        for name, guess in launch.made_up.items()
    }
    variables.set_as_given(made_up)
    variables.read_samples(Path(workspace.root, (reference or "").rpartition(":")[0] or "any").parent)
    variables.watch()
    outside_paths.move(launch.outside_folders, launch.mounts)
    outside_paths.watch()
    missing_files.watch()
    network.is_offline_at_start = launch.is_offline
    stubs.install(launch.stubbed_modules)
    rewrite.with_lazy_annotations.update(launch.lazily_annotated_files)
    newer_syntax.apply(launch.bracketed_files)
    template_tags.silence(launch.silenced_tags)
    subcommands.answer_prompts()
    sys.path += [os.path.join(workspace.root, folder) for folder in launch.module_folders]


def assumptions(launch: Launch) -> list[str]:
    """What the start has taken for granted so far."""
    notes = [f"the environment variable {name} is set, to a made-up value" for name in launch.made_up]
    if folders := [top for top in launch.outside_folders if not any(at.startswith(top) for at in launch.mounts)]:
        notes.append(f"these are empty folders in scratch: {', '.join(folders)}")
    return [*launch.repairs, *notes, *_notes]


def _migrate_after_setup(django: Any, notes: list[str], save: Callable[[], None]) -> None:
    """The rest of the start may already need the tables."""
    setup = django.setup

    def setup_and_migrate(*args: Any, **kwargs: Any) -> None:
        setup(*args, **kwargs)
        if not django_database.is_migrated:
            django_database.migrate()
            notes.extend(django_database.assumptions)
            save()

    django.setup = setup_and_migrate


def _serve(command: Command, *, runs_database_scripts: bool) -> Application:
    if command.words[0] == LOAD:
        return applications.load(command.words[1], runs_database_scripts=runs_database_scripts)
    notes = applications.make_databases(Path.cwd()) if runs_database_scripts else []
    try:
        with handover.as_script():
            commands.run(command)
    except BaseException:
        if not handover.served:
            raise
    if not handover.served:
        raise Blocked(f"`{command}` ended and served nothing")
    application = frameworks.adapt_served(applications.awaited(handover.served[-1]))
    if application is None:
        raise Blocked(f"what `{command}` serves, a {type(handover.served[-1]).__name__}, is no web application")
    loader.settle()
    return applications.with_tables(application, notes)


def _run_in_child(command: Command, launch: Launch) -> list[str]:
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(reader)
        _child_main(command, launch, writer)
    os.close(writer)
    os.waitpid(child, 0)
    # A daemon that it left may hold the pipe open.
    os.set_blocking(reader, False)
    said = b""
    with contextlib.suppress(BlockingIOError):
        said = os.read(reader, _MAX_REPORT_BYTES)
    os.close(reader)
    ending = json.loads(said) if said.endswith(b"}") else {"reason": "it crashed"}
    shown = " ".join([str(command), *ending.get("subcommand", ())])
    if "reason" in ending:
        earlier_failures.append(ending)
        return [f"`{shown}` failed, and the start went on without it: {ending['reason']}"]
    is_worth_telling = ending.get("has_run") and commands.is_python_program(command.words[0])
    return [f"`{shown}` has been run"] if is_worth_telling else []


_MAX_REPORT_BYTES = 60_000


def _child_main(command: Command, launch: Launch, writer: int) -> NoReturn:
    ending: dict[str, Any] = {"has_run": True}
    try:
        commands.enter(command)
        with handover.as_script():
            commands.run(command)
    except subcommands.NoSuchSubcommand:
        ending = {}
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            ending = {**repairs.diagnose(error, launch), "traceback": ""}
    finally:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os.write(writer, json.dumps({**ending, "subcommand": subcommands.chosen}).encode()[:_MAX_REPORT_BYTES])
        os._exit(0)
