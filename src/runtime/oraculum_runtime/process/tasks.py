"""What a worker does: map the application, search with a harness, or observe one input through the stock driver."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from .. import oracles
from ..core import protocol, workspace
from ..core.errors import Blocked, NotServed, describe
from ..core.inputs import Case
from ..core.markers import has_marker
from ..core.sites import Sink
from ..drivers import entries
from ..search import attempts
from ..search.calls.survey import find_calls
from ..search.campaign import Campaign
from ..search.coverage import lines_by_file
from ..search.execution import Runner
from ..search.mapping import survey
from ..search.status import Finished, SearchLimits
from .harness import Harness

_HARNESS_FILE = "<harness>"
_MAX_IDLE_INPUTS = 100_000


def perform(task: protocol.Task, emit: protocol.Emit) -> NoReturn:
    try:
        if task["task"] == "search":
            _search(task, emit)
        elif task["task"] == "map":
            emit(survey.make_map(task, emit))
        elif task["task"] == "find_calls":
            emit(find_calls(task, emit))
        else:
            _observe(task, emit)
    except BaseException as error:
        _fail(error, emit)
    os._exit(0)


def _fail(error: BaseException, emit: protocol.Emit) -> NoReturn:
    if isinstance(error, Blocked):
        reason = str(error)
    else:
        traceback.print_exception(type(error), error, error.__traceback__)
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == _HARNESS_FILE]
        place = f"at line {lines[-1]}" if lines else f"in {os.path.basename(frames[-1].filename)}:{frames[-1].lineno}"
        reason = f"the harness failed {place} with {describe(error)}; fix it, or make it again with `harness --force`"
    emit({"event": "blocked", "reason": workspace.printable(reason)})
    os._exit(0)


def _observe(task: protocol.Observe, emit: protocol.Emit) -> None:
    case = Case.from_json(task["input"])
    entry = entries.from_json(task["entry"], has_preconditions=bool(case.preconditions))
    entry.load()
    runner = Runner(Sink.from_json(task["sink"]), oracles.named(task["oracle"], task["strategy"]), detailed=True)
    if not all(entry.is_outsider_controlled(where) for where, value in case.values.items() if has_marker(value.text)):
        raise Blocked(
            "the harness put its probe in an argument that is the caller's own; make it again with `harness --force`"
        )
    seen = runner.run(entry, case)
    runner.check_sites()
    emit({"event": "observed", "observation": seen.to_text(), "reached": seen.reached, "seconds": runner.seconds})


def _search(task: protocol.Search, emit: protocol.Emit) -> None:
    namespace: dict[str, Any] = {"__name__": "harness"}
    exec(compile(task["harness"], _HARNESS_FILE, "exec"), namespace)
    harness, test_one_input = namespace.get("harness"), namespace.get("TestOneInput")
    if not isinstance(harness, Harness) or not callable(test_one_input):
        raise Blocked("the harness must define `harness` and `TestOneInput`; make it again with `harness --force`")
    limits = SearchLimits(task["seconds"], not task["full_budget"], task["seed"], task["known"], task["spare_seconds"])
    if task["entries"]:
        harness.spec.entries = list(map(entries.from_json, task["entries"]))
    harness.spec.entries += map(entries.from_json, task["scenarios"] or ())
    harness.spec.unanswered = task["unanswered"]
    harness.spec.may_ask_for_map, harness.spec.may_be_stored = task["scenarios"] is None, task["may_be_stored"]
    harness.spec.is_library = task["is_library"]
    harness.spec.dead_ends = task["dead_ends"]
    try:
        campaign = harness.campaign = Campaign(harness.spec, limits, emit)
    except NotServed as why:
        gaps = [workspace.printable(str(why))]
        ending = "needs_map" if task["is_library"] and task["scenarios"] is None else "not_served"
        emit(
            protocol.Finished(
                event="finished",
                why=ending,
                corpus=[],
                lines={},
                entries=[],
                dead_end=None,
                gaps=gaps,
                sink_texts=None,
                failing_lines=[],
                borrowed_seconds=0.0,
            )
        )
        return
    campaign.runner.is_careful = task["is_careful"]
    try:
        campaign.explore()
        atheris = sys.modules.get("atheris")
        if not campaign.has_inputs or atheris is None:
            raise Finished("no_atheris" if campaign.has_inputs else "no_inputs")
        flags = campaign.start_mutating(atheris, task["folder"], map(bytes.fromhex, task["corpus"]))
    except Finished as finished:
        _finish(campaign, finished)
    # libFuzzer's own limits would end the process without a word. The server and the sandbox keep ours.
    quiet = ["-timeout=0", "-rss_limit_mb=0", "-verbosity=0", "-reload=0", f"-artifact_prefix={task['folder']}/"]
    atheris.Setup(["harness", *quiet, *flags], _ending_cleanly(test_one_input, campaign))
    atheris.Fuzz()


def _ending_cleanly(test_one_input: Callable[[bytes], None], campaign: Campaign) -> Callable[[bytes], None]:
    """`Fuzz()` never returns, so the search has to end from inside it."""
    idle = 0

    def run(data: bytes) -> None:
        nonlocal idle
        before = campaign.runner.executions
        try:
            test_one_input(data)
            idle = idle + 1 if campaign.runner.executions == before else 0
            if idle > _MAX_IDLE_INPUTS:
                raise Blocked("the harness's TestOneInput never calls the entry; call `harness.test_one_input(data)`")
        except Finished as finished:
            _finish(campaign, finished)
        except BaseException as error:
            _fail(error, campaign.status.emit)

    return run


def _finish(campaign: Campaign, finished: Finished) -> NoReturn:
    emit = campaign.status.emit
    progress = campaign.status.progress()
    progress["lines"] = lines_by_file(campaign.status.edges)
    emit(progress)
    gaps = campaign.gaps(finished.args[0])
    for entry, case, has_fired in campaign.explorer.nearest.best() if finished.args[0] != "needs_map" else ():
        attempt = attempts.describe(campaign.runner, entry, case)[0]
        attempt["fired"], attempt["notes"] = has_fired, campaign.notes
        emit({"event": "attempted", "attempt": attempt})
    corpus: list[str] = []
    with contextlib.suppress(OSError):
        corpus = campaign.mutation.saved_inputs() if campaign.mutation else []
    emit(
        protocol.Finished(
            event="finished",
            why=finished.args[0],
            corpus=corpus,
            lines=lines_by_file(campaign.status.edges | campaign.explorer.probed_edges),
            entries=campaign.varied_entries(),
            dead_end=campaign.dead_end,
            gaps=[workspace.printable(gap) for gap in gaps],
            sink_texts=campaign.status.sink_texts(),
            failing_lines=campaign.status.failing_lines(),
            borrowed_seconds=campaign.status.borrowed_seconds,
        )
    )
    os._exit(0)
