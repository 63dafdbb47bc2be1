"""Runs the project's own tests for the lines that the crawler missed, and reports what they propose."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from ..core import workspace
from ..core.errors import Blocked, describe
from ..drivers.start import commands, preparation, run, saved_files
from ..drivers.start.launch import Command, Launch
from ..hooks import imports
from ..recording import django_databases, ranking, supervisor, ways, with_django, with_pytest
from ..recording.goals import Goal
from ..recording.ledger import Ledger
from ..recording.requests import RequestRecorder
from ..services import packages, stubs
from ..services.servers import postgres_scripts
from . import channel, library_calls, patches

_MAKES_TABLES = re.compile(rb"\.sql\b|create_all|CREATE TABLE|alembic|migrate|(init|create|setup)_(db|database|tables)")


def main() -> None:
    parent = channel.Channel()
    request = next(iter(parent))
    workspace.configure(request["root"], request["scratch"])
    goals = [Goal(**one) for one in request["goals"]]
    answer = _record_requests(request, goals) if request["launch"] else _record_calls(request, goals)
    # The binary reads only valid UTF-8.
    text = json.dumps({**answer, "seconds": supervisor.spent()}, ensure_ascii=False)
    parent.send(json.loads(text.encode("utf-8", "replace")))
    os._exit(0)


def _record_calls(request: dict[str, Any], goals: list[Goal]) -> dict[str, Any]:
    failure = _prepare(request)
    return {"notes": [failure]} if failure else library_calls.record(request, goals)


def _record_requests(request: dict[str, Any], goals: list[Goal]) -> dict[str, Any]:
    if named := request["named"]:
        ledger = Ledger(goals, [[ranking.Candidate(*named)] for _ in goals])
    else:
        ledger = Ledger(goals, ranking.ranked(request["tests"], request["sources"], goals))
    notes = (
        _run(request, ledger) if next(ledger.batches(), None) else ["no test shows a client, or names what is flagged"]
    )
    # The best for each goal comes before the second best for any.
    by_rank = sorted((rank, goal, one) for goal, all in enumerate(ledger.proposals) for rank, one in enumerate(all))
    proposals = {json.dumps(one.steps): one.steps for _, _, one in by_rank}
    return {
        "proposals": list(proposals.values()),
        "notes": notes,
        "missing_modules": [] if all(map(ledger.is_reached, range(len(goals)))) else ledger.missing_modules,
    }


def _prepare(request: dict[str, Any]) -> str | None:
    """Gives why the analyst's set-up failed, if it did."""
    patches.install(())
    packages.install(request["packages"])
    stubs.install(request["missing"], only_for_target=True)
    try:
        preparation.apply(request["setup"])
    except Blocked as error:
        return str(error)
    return None


def _run(request: dict[str, Any], ledger: Ledger) -> list[str]:
    if failure := _prepare(request):
        return [failure]
    launch = Launch.from_json(request["launch"])
    run.prepare_environment(launch, request["application"])
    saved_files.restore(launch)
    # A suite that makes its own tables would fail on those of the project's SQL scripts.
    postgres_scripts.is_due = not any(map(_makes_tables, request["tests"]))
    migrated = _migrated_database() if request["is_django"] else None
    notes: list[str] = []
    for way in ways.find(
        request["sources"] + request["tests"], is_django=request["is_django"], uses_pytest=request["uses_pytest"]
    ):
        ledger.forget_way()
        tests = supervisor.Run(RequestRecorder, functools.partial(_run_tests, way, launch, migrated))
        try:
            failure = supervisor.run(ledger, tests, request["seconds"])
        except supervisor.OutOfTime:
            left_out = f"{ledger.left()} more were left out, since the tests' time was spent"
            return [*notes, f"{way} ran {ledger.tests} of the project's tests; {left_out}", *ledger.notes()]
        if failure is None or ledger.requests:
            ending = f", and then stopped: {failure}" if failure else ""
            ending += f"; {ledger.left()} less likely ones were left out" if ledger.left() else ""
            ran = f"{way} ran {ledger.tests} of the project's tests, which made {ledger.requests} requests{ending}"
            return [*notes, ran, *ledger.notes()]
        notes.append("; ".join([f"{way} failed: {failure}", *ledger.notes()]))
        # The next way would most likely lack it too, and the binary may install it.
        if set(ledger.missing_modules) - set(request["missing"]):
            break
    return notes


def _makes_tables(file: str) -> bool:
    return bool(_MAKES_TABLES.search(Path(workspace.root, file).read_bytes()))


def _migrated_database() -> str | None:
    """A copy of the largest database that the start's migrations left."""
    found = []
    for name, (size, _) in saved_files.listing().items():
        path = Path(workspace.scratch, name)
        if size and size % 512 == 0 and path.is_file():
            found += [(size, path)] if saved_files.is_migrated_database("", path.read_bytes()) else []
    return shutil.copy(max(found)[1], os.path.join(workspace.scratch, "work", "migrated")) if found else None


def _run_tests(way: ways.Way, launch: Launch, migrated: str | None, recorder: RequestRecorder) -> None:
    commands.enter(Command([], way.folder, launch.serve.environment if way.is_as_deployed else {}))
    os.environ.update({ways.SETTINGS: way.settings} if way.settings else {})
    sys.path.append(workspace.root)
    # Settings for tests may take their language from it, and ours names none.
    os.environ.pop("LANG", None)
    django_databases.spare_migrations(recorder, migrated)
    try:
        if way.words is None:
            with_pytest.run(recorder)
            return
        with_django.take_over(recorder)
        with contextlib.suppress(with_django.Finished):
            commands.run(Command(["python", *way.words]))
            raise Blocked("it did not start Django's runner")
    except SystemExit as error:
        raise Blocked(describe(error.__context__ or error)) from error
    finally:
        for failure in imports.failures:
            recorder.enter("problem", failure)
