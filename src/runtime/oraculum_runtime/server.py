"""Imports the target once, then forks a fresh worker for each task.

The server itself never runs an input or a harness, so every worker starts from the same state.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import importlib.metadata
import json
import os
import select
import signal
import sys
import threading
from typing import Any

from . import channel, drivers, execution, oracles, preparation, tasks, warming, workspace
from .errors import Blocked
from .search import instrument
from .sites import Site
from .standins import packages

_PR_SET_CHILD_SUBREAPER = 36
# A worker reports several times a second, and gives up on a call well before this.
_SILENT_SECONDS = 2 * execution.CALL_SECONDS + 2
_LONGEST_EVENT = 32_000_000
_EVENTS_OF = {
    "search": ("checked", "progress", "nominated", "finished", "blocked"),
    "observe": ("observed", "blocked"),
}


def main() -> None:
    parent = channel.Channel()
    requests = iter(parent)
    setup = next(requests)
    try:
        _load(setup)
    except Blocked as failure:
        parent.send({"event": "blocked", "reason": str(failure).encode("utf-8", "backslashreplace").decode()})
        return
    # Threads do not survive a fork, so such a target gets a server of its own for each task.
    can_fork = threading.active_count() == 1
    parent.send({"event": "ready", "can_fork": can_fork, "dependencies": _versions()})
    for task in requests:
        if not can_fork:
            tasks.perform(task, parent.send)
        parent.send({"event": "ended", **_fork(task, parent)})


def _load(setup: dict[str, Any]) -> None:
    workspace.configure(setup["root"], setup["scratch"])
    # Orphans become our children, so we know when a worker left any.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with contextlib.suppress(ImportError):
        importlib.import_module("atheris")
    execution.prepare_process(map(Site.from_json, setup["sites"]))
    for name in setup["oracles"]:
        oracles.named(name, "").preload()
    packages.install(setup["packages"])
    preparation.apply(setup["setup"])
    drivers.import_target(setup["target"])
    warming.warm_libraries(site["file"] for site in setup["sites"])
    instrument.index_functions()
    gc.freeze()


def _versions() -> dict[str, str]:
    """Of the installed packages that the target's process has imported."""
    imported = {name.partition(".")[0].lower() for name in sys.modules}
    versions: dict[str, str] = {}
    for package in importlib.metadata.distributions():
        listed = (package.read_text("RECORD") or package.read_text("top_level.txt") or "").lower().splitlines()
        if not imported.isdisjoint(line.partition("/")[0].partition(".")[0] for line in listed):
            versions.setdefault(package.metadata["Name"], package.version)
    return versions


def _fork(task: dict[str, Any], parent: channel.Channel) -> dict[str, Any]:
    reader, writer = os.pipe()
    # The target may have asked for children to be reaped unseen.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    worker = os.fork()
    if worker == 0:
        parent.close()
        os.close(reader)
        private = channel.out_of_the_way(writer)
        os.close(writer)
        tasks.perform(task, lambda event: channel.send(private, event))
    os.close(writer)
    is_silent = _relay(reader, worker, _EVENTS_OF[task["task"]], parent)
    os.close(reader)
    os.kill(worker, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    return {"code": code, "is_silent": is_silent, "has_strays": _has_strays()}


def _relay(reader: int, worker: int, allowed: tuple[str, ...], parent: channel.Channel) -> bool:
    """Passes the worker's events on until it is done. Says whether it fell silent instead."""
    pending = b""
    poll = select.poll()
    poll.register(reader, select.POLLIN)
    while len(pending) < _LONGEST_EVENT:
        if not poll.poll(_SILENT_SECONDS * 1000):
            return True
        chunk = os.read(reader, 1 << 20)
        if not chunk:
            break
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            kind = _kind_of(line)
            if kind in allowed:
                channel.write_all(parent.descriptor, line + b"\n")
                if kind in ("finished", "observed", "blocked"):
                    return False
    # The pipe closes a moment before the exit status is there to be read.
    with contextlib.suppress(OSError):
        handle = os.pidfd_open(worker)
        select.select([handle], [], [], 1.0)
        os.close(handle)
    return False


def _kind_of(line: bytes) -> Any:
    try:
        return json.loads(line)["event"]
    except (ValueError, TypeError, KeyError):
        return None


def _has_strays() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True
