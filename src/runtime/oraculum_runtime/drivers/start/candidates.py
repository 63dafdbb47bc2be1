"""Lists the ways in which an application may be started, those with the best evidence first."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...services import packages
from . import checkout, deployments, images, migration_scripts
from .launch import INITIALISE, LOAD, MIGRATE, SERVE, Command, Launch
from .references import DJANGO, SCRIPT, Reference
from .subcommands import is_initialiser

_CHOSEN_SETTINGS = re.compile(r"DJANGO_SETTINGS_MODULE[\"'\]]*\s*[,=]\s*[\"']([\w.]+)")
_SERVES = re.compile(r"\b(run|run_app|run_simple|serve|serve_forever|listen|main|start|cli)\(")
_FOR_SERVING = re.compile(r"serve|web|http|run|start|app|api")
_PASTE_SECTION = re.compile(r"^\[(app|pipeline|composite):main\]", re.MULTILINE)
_MAX_OF_A_KIND = 3


def survey(reference: Reference | None, setup: dict[str, Any]) -> list[Launch]:
    launches: list[Launch] = []
    seen = set()
    for launch in _candidates(reference, setup):
        identity = json.dumps({**launch.to_json(), "why": ""})
        if identity not in seen:
            seen.add(identity)
            migrations = migration_scripts.steps(launch.serve, reference.file if reference else "")
            launches.append(replace(launch, initialisers=list(_initialisers(launch)), migrations=migrations))
    return launches


def _candidates(reference: Reference | None, setup: dict[str, Any]) -> Iterator[Launch]:
    if line := setup.get("command"):
        yield deployments.given(line, setup["folder"]) or Launch(Command(line.split()), "oraculum.toml names it")
        return
    if reference and reference.is_named:
        yield Launch(Command([LOAD, reference.name]), "oraculum.toml names it")
        return
    near = reference.file if reference else ""
    for image in images.images():
        is_above = (near + "/").startswith(image.context.strip(".") + "/") or image.context in ("", ".") or not near
        if is_above and (launch := deployments.launch_of(image)):
            yield launch
    settings = _django_settings(reference) if reference and reference.member == DJANGO else []
    for file in _nearest(checkout.named(r"(wsgi|asgi)\.py|.*\.wsgi"), near):
        launch = Launch(Command([LOAD, f"{file}:"]), f"{file} is the module for servers")
        yield from _with_settings(launch, checkout.text_of(file), settings)
    for file in _paste_settings():
        yield Launch(Command(["gunicorn", "--paste", file]), f"{file} describes it for PasteDeploy")
    for name in _scripts_that_may_serve():
        yield Launch(Command([name, SERVE]), "it is one of the project's console scripts")
    for outer in reference.outer[:_MAX_OF_A_KIND] if reference else ():
        file, _, member = outer.rpartition(":")
        if member != SCRIPT:
            yield Launch(Command([LOAD, outer]), "it is an application that imports this one")
        elif _SERVES.search(checkout.text_of(file)) and not file.endswith("manage.py"):
            yield Launch(Command(["python", file, SERVE]), "it is a script that imports the application")
    for file in _nearest(checkout.named(r"manage\.py"), near)[:1] if settings else ():
        launch = Launch(Command(["python", "manage.py", "runserver"], os.path.dirname(file)), f"{file} starts it")
        yield from _with_settings(launch, checkout.text_of(file), settings)
    if reference:
        yield Launch(Command([LOAD, reference.name]), "the source makes an application there")


def _nearest(files: list[str], near: str) -> list[str]:
    """Those that lie in the application's own part of the checkout."""

    def is_related(file: str) -> bool:
        return not near or checkout.shared_depth(file, near) >= min(file.count("/"), near.count("/"), 1)

    related = [file for file in files if is_related(file) and not checkout.is_for_development(file)]
    related.sort(key=lambda file: (not file.endswith("wsgi.py"), -checkout.shared_depth(file, near)))
    return related[:_MAX_OF_A_KIND]


def _django_settings(reference: Reference) -> list[str]:
    """As modules: those for production, then what `manage.py` chooses, then the file that names the URLs."""
    folder = os.path.dirname(reference.file)
    beside = [file for file in checkout.named(r".*\.py") if os.path.dirname(file) in (folder, f"{folder}/settings")]
    production = [
        file for file in beside if checkout.is_for_production(os.path.basename(file)) and re.search("sett|conf", file)
    ]
    scripts = _nearest(checkout.named(r"manage\.py"), reference.file)[:1]
    chosen = [name for file in scripts for name in _CHOSEN_SETTINGS.findall(checkout.text_of(file))]
    return list(dict.fromkeys([*map(_module_name, production[:1]), *chosen[:1], _module_name(reference.file)]))


def _module_name(file: str) -> str:
    parts = file.removesuffix(".py").removesuffix("/__init__").split("/")
    bases = [depth for depth in range(len(parts)) if checkout.exists("/".join([*parts[:depth], "manage.py"]))]
    inside = [depth for depth in range(len(parts)) if checkout.exists("/".join([*parts[: depth + 1], "__init__.py"]))]
    return ".".join(parts[(bases[-1:] or inside or [0])[0] :])


def _with_settings(launch: Launch, script: str, settings: list[str]) -> Iterator[Launch]:
    """A script's own choice of settings comes first, unless it is for development and there are others."""
    own = next(iter(_CHOSEN_SETTINGS.findall(script)), None)
    is_own_first = not settings or (own is not None and not checkout.is_for_development(own))
    names = [*[own] * is_own_first, *settings[:1], own, *settings[1:]]
    for name in dict.fromkeys(names):
        environment = {"DJANGO_SETTINGS_MODULE": name} if name and name != own else {}
        yield replace(launch, serve=replace(launch.serve, environment=environment))


def _paste_settings() -> list[str]:
    described = [file for file in checkout.named(r".*\.ini") if _PASTE_SECTION.search(checkout.text_of(file))]
    described.sort(key=lambda file: (not checkout.is_for_production(file), checkout.is_for_development(file)))
    return described[:2]


def _scripts_that_may_serve() -> list[str]:
    names = sorted(packages.console_scripts, key=lambda name: (not re.search("serve|web", name), len(name)))
    return [name for at, name in enumerate(names) if at == 0 or _FOR_SERVING.search(name)][:_MAX_OF_A_KIND]


def _initialisers(launch: Launch) -> Iterator[Command]:
    serve = launch.serve
    if whole := [name for name in sorted(packages.console_scripts) if is_initialiser(name)]:
        yield from (Command([name], serve.folder, dict(serve.environment)) for name in whole)
        return
    names = sorted(packages.console_scripts, key=lambda name: (name != serve.words[0], len(name)))
    programs = [[name] for name in names[:1]]
    programs += [serve.words[:2]] if serve.words[0] == "python" and serve.words[-1] == SERVE else []
    if not programs and serve.words[0] == LOAD and "flask" in checkout.text_of(serve.words[1].partition(":")[0]):
        programs.append(["flask"])
    for words in programs[:1]:
        environment = dict(serve.environment)
        if words == ["flask"]:
            environment["FLASK_APP"] = serve.words[1].rstrip(":")
        yield from (Command([*words, verb], serve.folder, environment) for verb in (INITIALISE, MIGRATE))
