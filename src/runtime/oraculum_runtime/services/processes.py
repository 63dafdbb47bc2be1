"""Notes each program that the sink starts, and starts a harmless one when the command holds input.

`subprocess`, `os.popen` and asyncio all end in `Popen`; `os.system`, exec and spawn are the rest.
`os.spawn*` and pexpect fork first, so a child tells its parent through shared memory.
"""

from __future__ import annotations

import inspect
import json
import mmap
import os
import shutil
import socket
import subprocess
from collections.abc import Callable
from typing import Any

from ..core.errors import Withheld
from ..hooks import state, watch
from . import background

SHELL = "/bin/sh"
_NOTHING = shutil.which("true") or "/bin/true"
_REPORT_BYTES = 1 << 18

# Made for a fork within the sink's call. Not a pipe, since a child may first close every descriptor.
_for_child: mmap.mmap | None = None
_to_parent: mmap.mmap | None = None


def install() -> None:
    _patch_popen()
    os.forkpty = _fork_with_socket
    state.listen("os.system", lambda arguments: _refuse([SHELL, "-c", arguments[0]]))
    state.listen("os.posix_spawn", lambda arguments: _refuse([arguments[0], *arguments[1][1:]]))
    state.listen("os.exec", _on_exec)
    os.register_at_fork(before=_before_fork, after_in_parent=_await_child, after_in_child=_become_child)
    state.listen("pty.spawn", lambda arguments: _refuse(arguments[0]))


def note(command: Any) -> bool:
    """Records the command, and says whether to withhold it."""
    if not state.in_sink.get():
        return False
    argv = [os.fsdecode(word) for word in command]
    if argv[:1] == [_NOTHING] or any("\0" in word for word in argv):
        return False
    text = argv[2] if argv[:2] == [SHELL, "-c"] and len(argv) > 2 else " ".join(argv)
    watch.record(text, argv=argv)
    if _to_parent is not None:
        line = json.dumps({"text": text, "argv": argv}).encode() + b"\n"
        if _to_parent.tell() + len(line) <= _REPORT_BYTES:
            _to_parent.write(line)
    return state.may_hold_input(text)


def _refuse(command: Any) -> None:
    if note(command):
        raise Withheld


def _on_exec(arguments: tuple[Any, ...]) -> None:
    if not isinstance(arguments[0], int) and note([arguments[0], *arguments[1][1:]]):
        if _to_parent is not None:
            os._exit(0)
        raise Withheld


def _fork_with_socket() -> tuple[int, int]:
    """The sandbox has no terminals."""
    near, far = socket.socketpair()
    with near, far:
        child = os.fork()
        for standard in () if child else (0, 1, 2):
            os.dup2(far.fileno(), standard)
        return child, near.detach() if child else -1


def _before_fork() -> None:
    global _for_child
    _for_child = mmap.mmap(-1, _REPORT_BYTES) if state.in_sink.get() else None


def _become_child() -> None:
    global _to_parent
    _to_parent = _for_child


def _await_child() -> None:
    report, seen = _for_child, state.seen
    if report is None:
        return

    def has_reported() -> bool:
        lines = report[: report.rfind(b"\n") + 1].splitlines()
        seen.records.extend(map(json.loads, lines))
        return bool(lines)

    background.wait_for(has_reported)


def _patch_popen() -> None:
    execute: Callable[..., None] = subprocess.Popen._execute_child  # type: ignore[attr-defined]
    names = list(inspect.signature(execute).parameters)

    def execute_child(*values: Any) -> None:
        given = dict(zip(names, values))
        args = given["args"]
        command = [args] if isinstance(args, (str, bytes, os.PathLike)) else list(args)
        if given["shell"]:
            command = [SHELL, "-c", *command]
        elif given["executable"]:
            command = [given["executable"], *command[1:]]
        if note(command):
            given.update(args=[_NOTHING], shell=False, executable=None, cwd=None)
        token = state.in_sink.set(False)
        try:
            execute(*given.values())
        finally:
            state.in_sink.reset(token)

    subprocess.Popen._execute_child = execute_child  # type: ignore[attr-defined]
