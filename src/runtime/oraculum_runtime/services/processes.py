"""Notes each program that the sink starts, and starts a harmless one when the command holds input.

`subprocess`, `os.popen` and asyncio all end in `Popen`; `os.system`, exec and spawn are the rest.
"""

from __future__ import annotations

import inspect
import os
import shutil
import subprocess
from collections.abc import Callable
from typing import Any

from ..core.errors import Withheld
from ..hooks import state, watch

SHELL = "/bin/sh"
_NOTHING = shutil.which("true") or "/bin/true"


def install() -> None:
    _patch_popen()
    state.listen("os.system", lambda arguments: _refuse([SHELL, "-c", arguments[0]]))
    for event in ("os.exec", "os.posix_spawn"):
        state.listen(event, lambda arguments: _refuse([arguments[0], *arguments[1][1:]]))
    state.listen("pty.spawn", lambda arguments: _refuse(arguments[0]))


def _note(command: Any) -> bool:
    """Records the command, and says whether to withhold it."""
    if not state.in_sink.get():
        return False
    argv = [os.fsdecode(word) for word in command]
    if argv[:1] == [_NOTHING] or any("\0" in word for word in argv):
        return False
    text = argv[2] if argv[:2] == [SHELL, "-c"] and len(argv) > 2 else " ".join(argv)
    watch.record(text, argv=argv)
    return state.may_hold_input(text)


def _refuse(command: Any) -> None:
    if _note(command):
        raise Withheld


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
        if _note(command):
            given.update(args=[_NOTHING], shell=False, executable=None, cwd=None)
        token = state.in_sink.set(False)
        try:
            execute(*given.values())
        finally:
            state.in_sink.reset(token)

    subprocess.Popen._execute_child = execute_child  # type: ignore[attr-defined]
