"""The ways in which a Django project may have its tests started, the likeliest first."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from ..core import workspace

SETTINGS = "DJANGO_SETTINGS_MODULE"
_NAMED = re.compile(rf"""(?:{SETTINGS}["']?\s*[=:,]|--ds[= ]|--settings[= ])\s*["']?([A-Za-z_][\w.]+)""")
_FOR_PYTEST = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_SCRIPT = re.compile(r"(run_?|quick_?)tests?\.py")
_MAX_MODULES = 2


class Way(NamedTuple):
    # The script and its arguments. None stands for pytest.
    words: list[str] | None
    folder: str = ""
    settings: str | None = None
    # Whether it gets the variables that the application is deployed with.
    is_as_deployed: bool = False

    def __str__(self) -> str:
        command = f"`{' '.join(['python', *self.words]) if self.words else 'pytest'}`"
        details = [f"the settings {self.settings}"] * bool(self.settings) + [
            "the deployed variables"
        ] * self.is_as_deployed
        return f"{command} with {' and '.join(details)}" if details else command


def find(files: list[str], *, is_django: bool, uses_pytest: bool) -> list[Way]:
    """`files` are the checkout's Python files."""
    if not is_django:
        return [Way(None), Way(None, is_as_deployed=True)]
    files = sorted(files, key=lambda file: (file.count("/"), len(file)))
    manage = next((file for file in files if os.path.basename(file) == "manage.py"), None)
    folder = os.path.dirname(manage or "")
    for_tests = [
        file
        for file in files
        if re.search("settings.*test|test.*settings", file) and "test_" not in file.replace("test_settings", "")
    ]
    modules = sorted((_module_of(file, folder) for file in for_tests if _sets_django_up(file)), key=len)[:_MAX_MODULES]
    ways = []
    if uses_pytest:
        stated = [name for file in _FOR_PYTEST for base in {"", folder} for name in _named_in(os.path.join(base, file))]
        named = dict.fromkeys([next(iter(stated), None), *modules, *_named_in(manage or "")[:1]])
        ways = [*(Way(None, settings=name) for name in named), Way(None, is_as_deployed=True)]
    words = ["manage.py", "test"] if manage else ["-m", "django", "test"]
    scripts = [Way([name], above) for above, name in map(os.path.split, files) if _SCRIPT.fullmatch(name)][:1]
    usual = [Way(words, folder)] if manage else []
    return [
        *ways,
        *scripts,
        *(Way(words, folder, name) for name in modules),
        *usual,
        Way(words, folder, is_as_deployed=True),
    ]


def _text_of(file: str) -> str:
    path = Path(workspace.root, file)
    return path.read_text(errors="replace") if path.is_file() else ""


def _named_in(file: str) -> list[str]:
    return _NAMED.findall(_text_of(file))


def _sets_django_up(file: str) -> bool:
    """Unlike a test of the settings."""
    text = _text_of(file)
    return bool(re.search(r"import \*|^INSTALLED_APPS\b", text, re.MULTILINE)) and "def test" not in text


def _module_of(file: str, folder: str) -> str:
    inside = file.removeprefix(f"{folder}/").removeprefix("src/")
    return inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
