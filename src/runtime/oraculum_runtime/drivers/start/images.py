"""Reads how a project's container starts: its Dockerfiles, compose files and Procfiles."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ...services import variables
from . import checkout
from .launch import Command
from .shell import expand

_SERVICE_VARIABLE = re.compile(r"(^|_)(DB|DATABASES?|SQL|SQLALCHEMY|POSTGRES\w*|PG\w*|MYSQL|REDIS|CACHE|BROKER)(_|$)")
_POSTGRES_IMAGE = re.compile(r"postgres|postgis|pgvector|timescale")
_POSTGRES_VARIABLE = re.compile(r"(^|_)(POSTGRES\w*|PG_?(HOST|DATABASE|USER))(_|$)")
_REQUIRED = re.compile(r"(?<!\$)\$\{(\w+):?\?[^{}]*\}")
_HEREDOC = re.compile(r"<<-?[\"']?(\w+)[\"']?.*?^\1$", re.DOTALL | re.MULTILINE)

# Files that could not be read, each with why.
problems: list[str] = []


@dataclass
class Image:
    source: str
    # The folder of the checkout that it is built from.
    context: str = ""
    folder: str = "/"
    environment: dict[str, str] = field(default_factory=dict)
    # Each path in the image that comes from the checkout, in the order copied.
    copies: list[tuple[str, str]] = field(default_factory=list)
    volumes: list[str] = field(default_factory=list)
    build: list[Command] = field(default_factory=list)
    entrypoint: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)
    # Whether its compose file points it at PostgreSQL.
    uses_postgres: bool = False

    def in_checkout(self, path: str, folder: str = "") -> str | None:
        """The checkout's own file or folder for a path in the image."""
        whole = os.path.normpath(os.path.join("/", folder or self.folder, path))
        for inside, origin in reversed(self.copies):
            found = os.path.normpath(os.path.join(origin, os.path.relpath(whole, inside)))
            if (whole + "/").startswith(inside.rstrip("/") + "/") and checkout.exists(found):
                return found
        return None


def images() -> list[Image]:
    """Those with the best evidence first."""
    dockerfiles = checkout.named(r"(.*\.)?(docker|container)file([._-].*)?")
    dockerfiles.sort(key=lambda file: (not checkout.is_for_production(file), file.count("/"), len(file)))
    built = [_dockerfile(file, None) for file in dockerfiles if not checkout.is_for_development(file)]
    composed = [
        image
        for file in checkout.named(r"(docker-)?compose([._-].*)?\.ya?ml|(production|prod)\.ya?ml")
        if not checkout.is_for_development(file) and "override" not in file
        for image in _composed(file, built)
    ]
    # A project's own embedded database is truer than a stand-in for the server that its compose file names.
    plain = [replace(image, environment=_without_services(image.environment, built)) for image in composed]
    real = [image for image in composed if image.uses_postgres and variables.has_postgres()]
    return [*real[:2], *plain[:2], *built[:3], *composed[:2], *_procfiles()]


def _without_services(environment: dict[str, str], built: list[Image]) -> dict[str, str]:
    own = {pair for image in built for pair in image.environment.items()}
    return dict(pair for pair in environment.items() if pair in own or not _SERVICE_VARIABLE.search(pair[0]))


def _procfiles() -> Iterator[Image]:
    for file in checkout.named("Procfile"):
        processes = dict(re.findall(r"^(\w+):\s*(.*)$", checkout.text_of(file), re.MULTILINE))
        script = "\n".join(processes[name] for name in ("release", "web") if name in processes)
        yield of_script(file, script)


def of_script(source: str, script: str, folder: str | None = None) -> Image:
    """For a script that runs in a folder of the checkout itself."""
    folder = os.path.dirname(source) if folder is None else folder
    return Image(source, folder, "/" + folder, copies=[("/", ".")], command=["sh", "-c", script])


def _instructions(text: str) -> Iterator[tuple[str, str]]:
    code = "\n".join(line for line in text.splitlines() if not line.lstrip().startswith("#"))
    for line in re.sub(r"\\[ \t]*\n", " ", _HEREDOC.sub("", code)).splitlines():
        if len(parts := line.split(None, 1)) == 2:
            yield parts[0].upper(), parts[1].strip()


def _split(text: str) -> list[str]:
    try:
        return [str(word) for word in json.loads(text)] if text.startswith("[") else shlex.split(text)
    except ValueError:
        return text.strip("[]").replace(",", " ").replace('"', "").split()


def _as_command(text: str) -> list[str]:
    return _split(text) if text.startswith("[") else ["sh", "-c", text]


def _context_of(file: str, instructions: list[tuple[str, str]]) -> str:
    """The folder, at or above the file, that holds most of what it copies."""
    sources = [word for name, text in instructions if name in ("COPY", "ADD") for word in _split(text)[:-1]]
    folders = ["/".join(file.split("/")[:depth]) for depth in range(file.count("/") + 1)]

    def fit(folder: str) -> tuple[int, bool]:
        has_code = any(os.path.dirname(one) == folder for one in checkout.named(r".*\.py|pyproject\.toml"))
        return sum(checkout.exists(os.path.join(folder, source)) for source in sources), has_code

    return max(reversed(folders), key=fit)


def _dockerfile(file: str, context: str | None, target: str | None = None) -> Image:
    instructions = list(_instructions(checkout.text_of(file)))
    image = Image(file, _context_of(file, instructions) if context is None else context)
    stages: dict[str, Image] = {}
    arguments: dict[str, str] = {}
    for name, text in instructions:
        if name in ("CMD", "ENTRYPOINT"):
            setattr(image, "command" if name == "CMD" else "entrypoint", _as_command(text))
        elif name == "RUN":
            script = re.sub(r"^(--\S+\s+)+", "", text)
            image.build.append(Command(_as_command(script), image.folder, {**arguments, **image.environment}))
        elif words := _split(expand(text, {**arguments, **image.environment})):
            if name == "FROM":
                words = [word for word in words if not word.startswith("--")]
                base = stages.get(words[0], Image(file, image.context))
                lists: dict[str, Any] = {one: list(getattr(base, one)) for one in ("copies", "volumes", "build")}
                image = replace(base, environment=dict(base.environment), **lists)
                stages[words[2] if len(words) > 2 else str(len(stages))] = image
            else:
                _apply(image, name, words, arguments, stages)
    started = [(name, stage) for name, stage in stages.items() if stage.command or stage.entrypoint]
    usable = [stage for name, stage in started if not checkout.is_for_development(name)]
    return stages.get(target or "") or [image, *usable][-1]


def _apply(image: Image, name: str, words: list[str], arguments: dict[str, str], stages: dict[str, Image]) -> None:
    if name in ("ENV", "ARG"):
        is_spaced = name == "ENV" and "=" not in words[0]
        pairs = [(words[0], " ".join(words[1:]))] if is_spaced else [word.partition("=")[::2] for word in words]
        (image.environment if name == "ENV" else arguments).update(
            (key, value) for key, value in pairs if value or name == "ENV"
        )
    elif name == "WORKDIR":
        image.folder = os.path.normpath(os.path.join(image.folder, words[0]))
    elif name == "VOLUME":
        image.volumes += [os.path.join(image.folder, word) for word in words]
    elif name in ("COPY", "ADD") and len(paths := [word for word in words if not word.startswith("--")]) > 1:
        stage = next((word.partition("=")[2] for word in words if word.startswith("--from=")), None)
        for source in paths[:-1]:
            if stage is None:
                origin: str | None = os.path.normpath(os.path.join(image.context, source.lstrip("/")))
            else:
                origin = stages[stage].in_checkout(source, "/") if stage in stages else None
            if origin and checkout.exists(origin):
                is_into_folder = paths[-1].endswith(("/", ".")) or len(paths) > 2
                own_name = os.path.basename(origin) if is_into_folder and origin in checkout.files() else ""
                image.copies.append((os.path.normpath(os.path.join(image.folder, paths[-1], own_name)), origin))


def _composed(file: str, built: list[Image]) -> Iterator[Image]:
    import yaml

    try:
        document = yaml.safe_load(checkout.text_of(file))
    except yaml.YAMLError as error:
        problems.append(f"{file} does not parse, and was not used: {' '.join(str(error).split())}")
        return
    services = document.get("services") if isinstance(document, dict) else None
    services = services if isinstance(services, dict) else {}
    for name, service in services.items():
        image = _image_of(service, os.path.dirname(file), built) if isinstance(service, dict) else None
        if image is None or re.search("worker|beat|celery|cron|sched|migrat|flower", str(name)):
            continue
        listed = service.get("environment") or {}
        pairs = listed.items() if isinstance(listed, dict) else (str(one).partition("=")[::2] for one in listed)
        given = {key: _interpolated(json.dumps(one) if isinstance(one, bool) else str(one)) for key, one in pairs}
        environment = {**image.environment, **{key: text for key, text in given.items() if text not in ("", "None")}}
        mounted = [one.split(":")[1] for one in service.get("volumes") or () if isinstance(one, str) and ":/" in one]
        image = replace(image, source=file, environment=environment, volumes=[*image.volumes, *mounted])
        image.uses_postgres = _names_postgres(environment, services)
        for key in (key for key in ("entrypoint", "command") if service.get(key)):
            words = service[key] if isinstance(service[key], list) else _split(service[key])
            setattr(image, key, [str(word).replace("$$", "$") for word in words])
        yield image


def _interpolated(text: str) -> str:
    """A required variable that is the whole value is left to a repair, which knows its type, unless it is a secret."""
    required = {name: variables.placeholder(name) for name in _REQUIRED.findall(text)}
    is_left = _REQUIRED.fullmatch(text) and variables.MADE_UP not in required.values()
    return "" if is_left else expand(text, required)


def _names_postgres(environment: dict[str, str], services: dict[str, Any]) -> bool:
    images = {name: str(service.get("image")) for name, service in services.items() if isinstance(service, dict)}
    return any(
        _POSTGRES_VARIABLE.search(name) or _POSTGRES_IMAGE.search(images.get(value, value.partition("://")[0]))
        for name, value in environment.items()
        if _SERVICE_VARIABLE.search(name)
    )


def _image_of(service: dict[str, Any], folder: str, built: list[Image]) -> Image | None:
    """A service that is built here, or that names the project's own published image."""
    build = service.get("build")
    if build is None:
        name = str(service.get("image", "")).rpartition("/")[2].partition(":")[0].lower()
        names = {re.sub(r"\W", "", one) for one in (name, re.sub(r"[-_](api|app|server|backend)$", "", name))}
        packages = {re.sub(r"\W", "", one.partition("/")[0]).lower() for one in checkout.named("__init__.py")}
        return built[0] if built and names & packages else None
    build = build if isinstance(build, dict) else {"context": build}
    context = os.path.normpath(os.path.join(folder, str(build.get("context", "."))))
    file = os.path.normpath(os.path.join(context, str(build.get("dockerfile", "Dockerfile"))))
    return _dockerfile(file, context, build.get("target")) if checkout.exists(file) else None
