"""Applies a spec's set-up before the target is imported: its environment, its commands and its login."""

from __future__ import annotations

import hashlib
import os
import re
import runpy
import shlex
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any, NoReturn

from ...core import workspace
from ...core.errors import Blocked
from ...core.sites import PYTHON_ENDINGS
from ...hooks import limits
from ...services import variables
from ..session import configured_login

_COMMAND_SECONDS = 100
_CODE_ENDINGS = (*PYTHON_ENDINGS, ".pyc", ".pth", ".so", ".html", ".htm", ".jinja", ".jinja2", ".j2", ".mako", ".tpl")
_NEEDS_SHELL = re.compile(r"[;&|<>$`*\n]")
_PYTHON = ("python", "python3")


def apply(setup: dict[str, Any]) -> None:
    variables.set_as_given(setup.get("environment", {}))
    limits.call_seconds = setup.get("call_seconds") or limits.call_seconds
    configured_login.update(setup.get("login") or {})
    commands = setup.get("commands", ())
    code = _code() if commands and setup.get("keeps_code") else None
    for command in commands:
        _run(command, Path(workspace.root, setup.get("folder", "")))
    if code is not None and (changed := code ^ _code()):
        raise Blocked(f"the set-up changed {workspace.portable(min(changed)[0])}, and it may not change code")


def _code() -> set[tuple[str, bytes]]:
    paths = (path for path in Path(workspace.scratch).rglob("*") if path.is_symlink() or path.suffix in _CODE_ENDINGS)
    return {(str(path), hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b"") for path in paths}


def _run(command: str, folder: Path) -> None:
    with tempfile.TemporaryFile() as errors:
        child = os.fork()
        if child == 0:
            os.dup2(errors.fileno(), 2)
            _child_main(command, folder)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - 4096))
        last_output = errors.read().decode("utf-8", "replace").strip().rpartition("\n")[2][:200]
    if code:
        how = f"took more than {_COMMAND_SECONDS} s" if code == -signal.SIGALRM else f"failed with exit code {code}"
        said = f" after `{workspace.portable(last_output)}`" if last_output else ""
        raise Blocked(f"the set-up command `{command}` {how}{said}; fix `setup` in oraculum.toml")


def _child_main(command: str, folder: Path) -> NoReturn:
    code: Any = 0
    try:
        signal.alarm(_COMMAND_SECONDS)
        os.chdir(folder)
        words = [] if _NEEDS_SHELL.search(command) else shlex.split(command)
        if len(words) > 1 and words[0] in _PYTHON and (words[1] == "-m" or not words[1].startswith("-")):
            _run_python(words[1:], folder)
        else:
            aliases = "".join(f'{name}() {{ {shlex.quote(sys.executable)} -B "$@"; }}\n' for name in _PYTHON)
            os.execve("/bin/sh", ["sh", "-c", aliases + command], {**os.environ, "PYTHONPATH": ":".join(sys.path)})
    except SystemExit as leaving:
        code = leaving.code or 0
    except BaseException:
        traceback.print_exc()
        code = 1
    finally:
        if not isinstance(code, int):
            print(code, file=sys.stderr)
        sys.stderr.flush()
        os._exit(code if isinstance(code, int) else 1)


def _run_python(arguments: list[str], folder: Path) -> None:
    """In this interpreter, so that the script meets the same stand-ins, and the same database, as the target."""
    is_module = arguments[0] == "-m"
    sys.argv = arguments[is_module:]
    sys.path.insert(0, str(folder if is_module else (folder / arguments[0]).parent))
    with variables.supplied(folder):
        if is_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(str(folder / arguments[0]), run_name="__main__")
