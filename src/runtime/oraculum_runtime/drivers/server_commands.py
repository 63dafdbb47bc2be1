"""Reads the command line of a WSGI or ASGI server, and loads what it would serve. The server need not be installed."""

from __future__ import annotations

import ast
import configparser
import importlib
import os
import re
import runpy
import sys
from pathlib import Path
from typing import Any

from ..services import outside_paths
from . import loader

SERVERS = ("gunicorn", "uvicorn", "hypercorn", "daphne", "granian", "waitress-serve", "uwsgi", "fastapi", "sanic")
_TARGET = re.compile(r"([A-Za-z_][\w./-]*)(?::([A-Za-z_][\w.]*)(\(.*\))?)?")
_NAMES_A_MODULE = ("-c", "--config", "-k", "--worker-class", "--logger-class", "--log-config", "-n", "--name")
_USUAL_NAMES = ("application", "app", "api")


def load(words: list[str]) -> Any:
    options = _uwsgi_options(words) if words[0] == "uwsgi" else _options(words)
    for name, value in options:
        if name in ("chdir", "working-dir") and os.path.isdir(value):
            os.chdir(value)
        elif name in ("e", "env") and "=" in value:
            os.environ.update([value.partition("=")[::2]])
    folders = [value for name, value in options if name in ("pythonpath", "python-path", "pp", "app-dir")]
    sys.path[:0] = [os.path.realpath(outside_paths.moved(folder)) for folder in (*folders, ".")]
    given = dict(options)
    if paste := given.get("paste") or given.get("paster") or given.get("ini-paste"):
        return _from_paste(paste)
    named = [given.get(name) for name in ("module", "w", "wsgi-file", "file")] if words[0] == "uwsgi" else []
    named += [given.get("mount", "").partition("=")[2], *_positional_targets(words), _configured_target(given)]
    if words[0] == "fastapi":
        named = [given.get("entrypoint") or given.get("e"), *named, *_fastapi_defaults()]
    if words[0] == "uvicorn":
        named.append(os.environ.get("UVICORN_APP"))
    target = next(filter(None, (_TARGET.fullmatch(one or "") for one in named)), None)
    if target is None:
        raise LookupError(f"`{' '.join(words)}` names no application")
    found = _find(target[1], target[2] or given.get("callable"))
    if target[3]:
        call: Any = ast.parse(f"factory{target[3]}", mode="eval").body
        keywords = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        return found(*map(ast.literal_eval, call.args), **keywords)
    return found() if "--factory" in words or "--call" in words else found


def _from_paste(path: str) -> Any:
    file, _, name = path.partition("#")
    address = f"config:{os.path.realpath(outside_paths.moved(file))}"
    return importlib.import_module("paste.deploy").loadapp(address, name=name or None)


def _find(module_name: str, name: str | None) -> Any:
    if module_name.endswith((".py", ".wsgi")) and os.path.isfile(module_name):
        module = loader.import_path(Path(os.path.realpath(outside_paths.moved(module_name))))
    else:
        module = importlib.import_module(module_name)
    found: Any = module
    for part in (name or next((usual for usual in _USUAL_NAMES if hasattr(module, usual)), "application")).split("."):
        found = getattr(found, part)
    return found


def _options(words: list[str]) -> list[tuple[str, str]]:
    pairs = []
    for word, after in zip(words, [*words[1:], ""]):
        if word.startswith("-"):
            name, is_joined, value = word.lstrip("-").partition("=")
            pairs.append((name, value if is_joined else after))
    return pairs


def _uwsgi_options(words: list[str]) -> list[tuple[str, str]]:
    options = [
        (name[6:].lower().replace("_", "-"), value) for name, value in os.environ.items() if name[:6] == "UWSGI_"
    ]
    for word in (word.rpartition("=")[2] for word in words if word.endswith((".ini", ".conf"))):
        with open(word, encoding="utf-8") as file:
            # A key may come several times, and a line may be none that configparser knows.
            lines = (configparser.ConfigParser.OPTCRE.match(line.strip()) for line in file)
            options += [(line["option"], line["value"]) for line in lines if line]
    return [*options, *_options(words)]


def _positional_targets(words: list[str]) -> list[str]:
    free = [word for before, word in zip(words, words[1:]) if before not in _NAMES_A_MODULE and _TARGET.fullmatch(word)]

    def is_own_module(word: str) -> bool:
        path = word.partition(":")[0].replace(".", "/")
        return word.endswith(".py") or any(
            os.path.exists(os.path.join(folder, path + end)) for folder in sys.path for end in (".py", "/__init__.py")
        )

    named = [word for word in free if ":" in word and not word.startswith("unix:")]
    return [*filter(is_own_module, named), *named, *(word for word in free if "." in word and is_own_module(word))] or [
        word for word in free[-1:] if is_own_module(word)
    ]


def _fastapi_defaults() -> list[str]:
    manifest = Path("pyproject.toml").read_text(encoding="utf-8") if os.path.isfile("pyproject.toml") else ""
    configured = re.findall(r"""(?m)^\[tool\.fastapi\][^\[]*^entrypoint\s*=\s*["']([\w.:]+)""", manifest)
    usual = (f"{folder}{name}.py" for folder in ("", "app/") for name in ("main", "app", "api"))
    return [*configured, *filter(os.path.isfile, usual)]


def _configured_target(options: dict[str, str]) -> str | None:
    path = options.get("c") or options.get("config") or "gunicorn.conf.py"
    if not (path.endswith(".py") and os.path.isfile(path)) or "wsgi_app" not in Path(path).read_text():
        return None
    return runpy.run_path(outside_paths.moved(path)).get("wsgi_app")
