"""Starts one launch and sends it harmless requests. The process is then spent, and is used for nothing else."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urljoin, urlsplit

from ...core import workspace
from ...core.errors import Blocked
from ...core.inputs import Case
from ...core.observation import Observation
from ...hooks import limits, state, system_folders
from ...services import database, variables
from ...services.servers import postgres_scripts, switchboard
from .. import http
from ..frameworks.base import ANY_PATH, Application
from ..frameworks.layers import own_attributes
from ..route_table import start, table_of
from ..session import Session
from . import commands, preparation, repairs, run, subcommands, versions
from .launch import Launch
from .references import Reference

_MAX_PAGES = 6
_MAX_REDIRECTS = 4
_SLOW_FIRST_REQUEST_SECONDS = 0.25


@dataclass
class Answer:
    path: str
    status: int
    error: BaseException | None = None


def check(setup: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> None:
    """Reports after each step, so that a target which ends the process loses only what was still to come."""
    log = os.open(os.path.join(workspace.scratch, repairs.LOG_FILE), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    # The process is killed once it has reported, and a buffer would be lost.
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    launch = Launch.from_json(setup["launch"])
    report: dict[str, Any] = {"event": "started", "launch": launch.to_json(), "health": "failed"}
    try:
        preparation.apply(setup["setup"])
        application = run.start(launch, setup["application"], saves=setup["saves"])
        with limits.starting():
            routes = table_of(application).routes
        if not routes:
            raise Blocked("it has no routes")
    except BaseException as error:
        report["wanted_servers"] = _wanted_servers()
        report["assumptions"] = list(dict.fromkeys(map(workspace.portable, run.assumptions(launch))))
        send({**report, "failure": _with_earlier_repair(repairs.diagnose(error, launch)), "is_final": True})
        return
    files = {*commands.scripts_run, *_files_imported()}
    references = [Reference(**one) for one in setup["references"]]
    asked_for = [setup["application"]] if setup["setup"].get("command") else launch.serve.words
    assumptions = [
        *application.assumptions,
        *variables.assumptions,
        *system_folders.assumptions,
        *postgres_scripts.assumptions,
    ]
    report.update(
        health="loaded",
        packages=versions.imported(),
        subcommand=subcommands.chosen,
        routes=_listed_routes(application),
        serves=[one.name for one in references if one.name in asked_for or one.is_served_by(application, files)],
        assumptions=list(dict.fromkeys(map(workspace.portable, assumptions))),
    )
    send(report)
    answers: list[Answer] = []
    for path in _pages(application):
        threads = threading.active_count()
        answers.append(visit(application, path))
        report.update(routes=_listed_routes(application), wanted_servers=_wanted_servers())
        if path == "/" and answers[0].status < 500 and _is_slow_at_first(application, answers[0].path):
            is_safe = threading.active_count() == threads and not application.runs_event_loop
            report["launch"] = replace(launch, warm_paths=[answers[0].path] * is_safe).to_json()
        send({**report, **_verdict(answers, launch, is_final=False)})
    send({**report, **_verdict(answers, launch, is_final=True)})


def _wanted_servers() -> list[str]:
    """Those whose clients it has imported, or that SQLite stands in for."""
    imported = {dialect for name, dialect in database.DRIVERS.items() if name in sys.modules} | {state.replaced_dialect}
    is_withdrawn = switchboard.POSTGRES in switchboard.installed - switchboard.available
    has_postgres = switchboard.POSTGRES in imported and not is_withdrawn
    return [switchboard.POSTGRES] * has_postgres + [switchboard.REDIS] * bool({"redis", "valkey"} & sys.modules.keys())


def _files_imported() -> set[str]:
    paths = (own_attributes(module).get("__file__") for module in list(sys.modules.values()))
    return {
        workspace.relative(real)
        for path in paths
        if type(path) is str and workspace.is_target(real := os.path.realpath(path))
    }


def _listed_routes(application: Application) -> list[str]:
    return [f"{'|'.join(route.methods)} {route.path}" for route in table_of(application).routes]


def _pages(application: Application) -> Iterator[str]:
    """The front page, and some others that take no parameter, spread over the table as it is once started."""
    yield "/"
    plain = [one.path for one in table_of(application).routes if "GET" in one.methods]
    plain = [path for path in dict.fromkeys(plain) if path not in ("/", ANY_PATH) and not set(path) & set("<#")]
    yield from plain[:: max(1, len(plain) // (_MAX_PAGES - 1))][: _MAX_PAGES - 1]


_seconds_at_first: dict[str, float] = {}


def visit(application: Application, path: str) -> Answer:
    session, status = Session(), 500
    for _ in range(_MAX_REDIRECTS):
        state.seen, state.last_error = Observation(), None
        limits.claim_alarm()
        limits.begin(limits.for_call(None), limits.call_seconds)
        try:
            start(application)
            address = urlsplit(path)
            request = http.build("GET", address.path.encode(), Case(), state.seen)
            response = application.send(session.attach(replace(request, query=address.query)))
        except BaseException as error:
            return Answer(path, 500, error)
        finally:
            _seconds_at_first.setdefault(path, limits.end())
        session.learn(response)
        status, following = response.code or 500, urlsplit(urljoin(path, response.header("location") or path))
        if not 300 <= status < 400 or following.hostname not in (None, http.HOST):
            break
        path = following._replace(scheme="", netloc="").geturl() or "/"
    return Answer(path, status, state.last_error if status >= 500 else None)


def _is_slow_at_first(application: Application, path: str) -> bool:
    started = time.process_time()
    visit(application, path)
    return sum(_seconds_at_first.values()) > time.process_time() - started + _SLOW_FIRST_REQUEST_SECONDS


def _verdict(answers: list[Answer], launch: Launch, *, is_final: bool) -> dict[str, Any]:
    failed = [one for one in answers if one.status >= 500]
    has_page = any(one.status < 500 and one.status != 404 for one in answers)
    # A page that lacks only its parameters fails in its own way. A broken start fails the front page, or most.
    is_sound = answers[0].status < 500 and (len(failed) * 2 <= len(answers) if has_page else not failed)
    startup_error = state.startup_error
    health = "sound" if is_sound and not startup_error else "up" if len(failed) < len(answers) else "loaded"
    verdict: dict[str, Any] = {
        "health": health,
        "is_final": is_final,
        "answers": [{"path": one.path, "status": one.status} for one in answers],
    }
    if is_final and (failed or startup_error):
        failure = repairs.diagnose(startup_error or failed[0].error, launch)
        where = "its start-up handler" if startup_error else f"GET {failed[0].path}"
        verdict["failure"] = _with_earlier_repair({**failure, "reason": f"{where} failed: {failure['reason']}"})
    return verdict


def _with_earlier_repair(failure: dict[str, Any]) -> dict[str, Any]:
    """A command that failed before the server started may be the cause."""
    for kind in ("missing_module", "repaired"):
        failure[kind] = failure[kind] or next(filter(None, (one.get(kind) for one in run.earlier_failures)), None)
    return failure
