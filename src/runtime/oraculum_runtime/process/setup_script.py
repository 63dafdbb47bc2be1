"""Runs the `setup.py` in the working folder up to its call of `setup`, and reports what that was given."""

from __future__ import annotations

import os
import runpy
import sys
import warnings
from typing import Any

from ..core.errors import describe
from ..services import stubs
from . import channel

_MAX_STUBS = 20


class _Called(BaseException):
    pass


def main() -> None:
    parent = channel.Channel()
    warnings.simplefilter("ignore")
    try:
        parent.send(_described(_arguments()))
    except BaseException as error:
        parent.send({"failure": describe(error)})
    os._exit(0)


def _arguments() -> dict[str, Any]:
    from distutils import core

    import setuptools

    def setup(**arguments: Any) -> None:
        raise _Called(arguments)

    setuptools.setup = core.setup = setup  # type: ignore[assignment]
    sys.argv = ["setup.py", "egg_info"]
    sys.path.append(os.getcwd())
    for _ in range(_MAX_STUBS if os.path.exists("setup.py") else 0):
        try:
            runpy.run_path(os.path.abspath("setup.py"), run_name="__main__")
        except _Called as call:
            return dict(call.args[0])
        except ModuleNotFoundError as error:
            # What it builds with, and what the package itself imports, are not installed yet.
            stubs.install([(error.name or "").partition(".")[0]])
        else:
            break
    if os.path.exists("setup.py"):
        raise RuntimeError("it never called `setup`")
    return {}


def _configured() -> dict[str, Any]:
    from setuptools.config.setupcfg import read_configuration

    sections = read_configuration("setup.cfg", ignore_option_errors=True) if os.path.exists("setup.cfg") else {}
    return {**sections.get("metadata", {}), **sections.get("options", {})}


def _lines(value: Any) -> list[str]:
    parts = [value] if isinstance(value, str) else value or ()
    lines = (line.partition(" #")[0].strip() for part in parts for line in str(part).splitlines())
    return [line for line in lines if line and not line.startswith(("#", "-"))]


def _described(arguments: dict[str, Any]) -> dict[str, Any]:
    given = {**_configured(), **arguments}
    required, extras = _lines(given.get("install_requires")), {}
    for key, lines in (given.get("extras_require") or {}).items():
        extra, _, marker = key.partition(":")
        marked = [f"{line}; {marker}" if marker and ";" not in line else line for line in _lines(lines)]
        if extra:
            extras[extra] = marked
        else:
            required += marked
    points = given.get("entry_points") or {}
    if not isinstance(points, str):
        points = "".join(f"{line}\n" for group, lines in points.items() for line in (f"[{group}]", *_lines(lines)))
    scm = given.get("use_scm_version")
    texts = {
        "name": given.get("name"),
        "version": given.get("version"),
        "version_file": scm.get("write_to") if isinstance(scm, dict) else None,
        "python_requires": given.get("python_requires"),
        "module_folder": (given.get("package_dir") or {}).get(""),
    }
    stated = {key: str(value) for key, value in texts.items() if value and not isinstance(value, type)}
    return {**stated, "install_requires": required, "extras_require": extras, "entry_points": points}
