"""Imports the target once, then forks a fresh worker for each task.

The server itself never runs an input or a harness, so every worker starts from the same state. The repeater has a
server of its own, which forks no worker and plays the analyst's requests itself.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import json
import os
import select
import signal
import threading
import time
import traceback
from typing import Any

from .. import oracles
from ..core import protocol, workspace
from ..core.errors import Blocked
from ..core.sites import Site, is_python
from ..drivers import applications, entries, examples, loader
from ..drivers.start import candidates, check, images, preparation, run, versions
from ..drivers.start.launch import Launch
from ..drivers.start.references import Reference
from ..hooks import limits, state
from ..search import instrument
from ..services import locks, packages, task_queues
from ..services.servers import forks
from . import channel, patches, repeater, tasks, warm_up

_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 1.0
_SITES_WORTH_PRELOADING = 8
_MAX_EVENT_BYTES = 32_000_000


def main() -> None:
    """Never returns, since the interpreter would then wait for the target's threads."""
    try:
        _answer()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _answer() -> None:
    parent = channel.Channel()
    request: protocol.Start = next(iter(parent))
    workspace.configure(request["root"], request["scratch"])
    if request["purpose"] == "serve":
        _serve(request, parent)
        return
    patches.install(())
    packages.install(request["packages"])
    if request["purpose"] == "survey":
        parent.send(_survey(request))
    else:
        check.check(dict(request), parent.send)


def _survey(request: protocol.Survey) -> protocol.Surveyed:
    """Lists the ways to start an application."""
    named = (Reference(**one) for one in request["references"] if one["name"] == request["application"])
    launches = [launch.to_json() for launch in candidates.survey(next(named, None), request["setup"])]
    return {"event": "surveyed", "launches": launches, "problems": images.problems}


def _serve(request: protocol.Serve, parent: channel.Channel) -> None:
    try:
        _load(request)
    except Blocked as failure:
        reason = str(failure).encode("utf-8", "backslashreplace").decode()
        parent.send(protocol.Blocked(event="blocked", reason=reason))
        return
    # Threads do not survive a fork, so such a target gets a server of its own for each task.
    can_fork = forks.prepare() and threading.active_count() == 1
    state.lasting_threads.update(set(threading.enumerate()) - {threading.main_thread()})
    parent.send(protocol.Ready(event="ready", can_fork=can_fork, dependencies=versions.imported()))
    locks.snapshot()
    for task in parent:
        if task["task"] in ("send", "examine"):
            repeater.perform(task, parent.send)
            continue
        locks.restore()
        if not can_fork:
            tasks.perform(task, parent.send)
        parent.send(_fork(task, parent))


def _load(request: protocol.Serve) -> None:
    # Orphans become our children, so we know when a worker left any.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with contextlib.suppress(ImportError):
        importlib.import_module("atheris")
    patches.install(map(Site.from_json, request["sites"]))
    for name in request["oracles"]:
        oracles.named(name, "").preload()
    packages.install(request["packages"])
    preparation.apply(request["setup"])
    if request["launch"]:
        _start(request, Launch.from_json(request["launch"]))
    entries.import_target(request["target"])
    task_queues.begin()
    warm_up.warm_libraries(site["file"] for site in request["sites"])
    if len(request["sites"]) >= _SITES_WORTH_PRELOADING:
        examples.preload()
    instrument.index_functions()
    gc.freeze()


def _start(request: protocol.Serve, launch: Launch) -> None:
    try:
        application = run.start(launch, request["application"], saves=False)
    except Blocked:
        raise
    except BaseException as error:
        raise Blocked(loader.explain(f"starting `{launch.serve}`", error)) from error
    if request["application"]:
        applications.register(request["application"], application)
    # A template that is already compiled would not show the marks that a worker puts into its file.
    if all(is_python(site["file"]) for site in request["sites"]):
        for path in launch.warm_paths:
            check.visit(application, path)


def _fork(task: protocol.Task, parent: channel.Channel) -> protocol.Ended:
    reader, writer = os.pipe()
    # The target may have asked for children to be reaped unseen.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    worker = forks.fork()
    if worker == 0:
        parent.close()
        os.close(reader)
        private = channel.private_copy(writer)
        os.close(writer)
        tasks.perform(task, lambda event: channel.send(private, event))
    os.close(writer)
    is_silent = _relay(reader, worker, protocol.EVENTS_OF_TASK[task["task"]], parent)
    os.close(reader)
    os.kill(worker, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    has_strays = _has_orphans() or not forks.undo_worker()
    return {"event": "ended", "code": code, "is_silent": is_silent, "has_strays": has_strays}


def _relay(reader: int, worker: int, allowed: tuple[str, ...], parent: channel.Channel) -> bool:
    """Passes the worker's events on until it is done. Says whether it hung instead."""
    pending = b""
    poll = select.poll()
    poll.register(reader, select.POLLIN)
    while len(pending) < _MAX_EVENT_BYTES:
        if _is_hung(poll, worker):
            return True
        chunk = os.read(reader, 1 << 20)
        if not chunk:
            break
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            kind = _kind_of(line)
            if kind in allowed:
                channel.write_all(parent.descriptor, line + b"\n")
                if kind in protocol.LAST_EVENTS:
                    return False
    # The pipe closes a moment before the exit status is there to be read.
    with contextlib.suppress(OSError):
        handle = os.pidfd_open(worker)
        select.select([handle], [], [], 1.0)
        os.close(handle)
    return False


def _is_hung(poll: select.poll, worker: int) -> bool:
    """A worker reports several times a second, and gives up on a call well before this does."""
    # The id of the worker's processor clock, computed as clock_getcpuclockid(3) does.
    clock = (~worker << 3) | 2
    usage = limits.Usage(time.clock_gettime(clock))
    while not poll.poll(_POLL_SECONDS * 1000):
        usage.sample(time.clock_gettime(clock), _POLL_SECONDS)
        if usage.worked > limits.for_call(None) + limits.call_seconds or usage.waited >= 2 * limits.call_seconds + 2:
            return True
    return False


def _kind_of(line: bytes) -> Any:
    try:
        return json.loads(line)["event"]
    except (ValueError, TypeError, KeyError):
        return None


def _has_orphans() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True
