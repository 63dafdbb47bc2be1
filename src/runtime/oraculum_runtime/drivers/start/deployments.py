"""Follows an image's start through its scripts and wrappers, to the command that serves and those before it."""

from __future__ import annotations

import configparser
import itertools
import os
import re

from ...services import outside_paths, variables
from .. import server_commands
from ..server_commands import SERVERS
from . import checkout, commands
from .images import Image, of_script
from .launch import WRITE, Command, Launch
from .shell import Shell, expand

_SHELLS = ("sh", "bash", "ash", "dash")
_SEPARATOR = re.compile(r"[&|;]+")
# What follows these is text or a file's name, even where it is also a program's.
_NOT_WRAPPERS = re.compile(r"echo|printf|log\w*|which|command|type|ch(own|mod|grp)|rm|mv|ln|sed|cat|grep|p?kill|find")
# Steps that build assets, install, run workers or only check. None of them changes what the server does.
_NOT_NEEDED = re.compile(
    r"install|collectstatic|compress|compile\w*|worker|beat|celery|check|test|pip|venv|ensurepip|wait\w*|rq\w*|-c"
)
_MAX_DEPTH = 6


class _Reader:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.steps: list[Command] = []
        self._depth = 0

    def follow(self, command: Command) -> None:
        if self._depth > _MAX_DEPTH:
            return
        self._depth += 1
        for is_separator, words in itertools.groupby(command.words, lambda word: bool(_SEPARATOR.fullmatch(word))):
            if not is_separator:
                self._follow_one(list(words), command.folder, dict(command.environment))
        self._depth -= 1

    def _follow_one(self, words: list[str], folder: str, environment: dict[str, str]) -> None:
        """Whatever comes before the first word that we know is taken for a wrapper, such as `exec` or `tini --`."""
        for at, word in enumerate(words):
            name, rest = os.path.basename(word), words[at + 1 :]
            if _NOT_WRAPPERS.fullmatch(name) or name == "install":
                return None
            if re.fullmatch(r"[A-Z_][A-Z\d_]*=.*", word):
                environment.update([word.partition("=")[::2]])
            elif name in _SHELLS and (flag := next((one for one in rest if re.fullmatch(r"-\w*c", one)), None)):
                script, *arguments = [*rest[rest.index(flag) + 1 :], ""]
                return self._read(script, Command(arguments[:-1] or [name], folder, environment))
            elif name == "supervisord":
                return self._supervise(rest, folder, environment)
            elif commands.is_python_program(name) and not name.startswith("python") and {*rest[:2]} & {*SERVERS}:
                # An agent that runs the server, such as a tracer.
                continue
            elif name in (*commands.FILE_COMMANDS, WRITE) or commands.is_python_program(name):
                if at == 0 or words[at - 1] not in ("gosu", "su-exec", "-u", "s6-setuidgid"):
                    return self.steps.append(Command([name, *rest], folder, environment))
            elif file := self._script(word, folder):
                text = checkout.text_of(file)
                if file.endswith(".py") or "python" in text.partition("\n")[0]:
                    return self.steps.append(Command(["python", word, *rest], folder, environment))
                return self._read(text, Command([word, *rest], folder, environment))
        return None

    def _script(self, word: str, folder: str) -> str | None:
        places = [word] if "/" in word else [word, f"/usr/local/bin/{word}", f"/usr/bin/{word}"]
        found = [self.image.in_checkout(place, folder) for place in places]
        if word.endswith(".sh"):
            found += checkout.named(re.escape(os.path.basename(word)))
        scripts = (file for file in found if file and file in checkout.files())
        return next((one for one in scripts if one.endswith((".sh", ".py")) or checkout.text_of(one)[:2] == "#!"), None)

    def _read(self, script: str, start: Command) -> None:
        Shell(start, self.follow, lambda path, folder: self.image.in_checkout(path, folder) is not None).read(script)

    def _supervise(self, arguments: list[str], folder: str, environment: dict[str, str]) -> None:
        named = [self.image.in_checkout(word, folder) for word in arguments if word.endswith((".conf", ".ini"))]
        for file in [one for one in named if one] or checkout.named(r"supervisord?\.conf")[:1]:
            programs = configparser.RawConfigParser(strict=False)
            programs.read_string(checkout.text_of(file))
            for program in programs.values():
                line = re.sub(r"%\(ENV_(\w+)\)s", r"${\1}", program.get("command", ""))
                if any(os.path.basename(word) in server_commands.SERVERS for word in line.split()):
                    self._read(line, Command(["sh"], program.get("directory", folder), environment))


def launch_of(image: Image) -> Launch | None:
    reader = _Reader(image)
    for step in image.build:
        reader.follow(step)
    built = len(reader.steps)
    words = [expand(word, dict(image.environment)) if " " not in word else word for word in image.command]
    reader.follow(Command([*image.entrypoint, *words], image.folder, image.environment))
    steps = reader.steps
    programs = [step for step in steps[built:] if step.words[0] not in (*commands.FILE_COMMANDS, WRITE)]
    servers = [step for step in programs if commands.is_server(step.words)]
    # What a Dockerfile itself ends with is the product, even where it is named like a worker.
    last = programs[-1:] if not image.source.endswith((".yml", ".yaml", "Procfile")) else []
    serve = next(iter([*servers, *(step for step in reversed(programs) if _is_needed(step)), *last]), None)
    if serve is None:
        return None
    before = itertools.takewhile(lambda step: step is not serve, steps)
    return _placed(image, serve, [step for step in before if _is_needed(step)])


def programs_of(image: Image) -> list[Command]:
    """Those of a script that serves nothing."""
    reader = _Reader(image)
    reader.follow(Command(image.command, image.folder))
    needed = [step for step in reader.steps if _is_needed(step) and commands.is_python_program(step.words[0])]
    return _placed(image, Command(["sh"], image.folder), needed).prepare


def _is_needed(step: Command) -> bool:
    return step.words[0] == WRITE or not any(_NOT_NEEDED.fullmatch(word) for word in step.words[:4])


def _placed(image: Image, serve: Command, prepare: list[Command]) -> Launch:
    """With the image's paths turned into the checkout's."""
    home = image.in_checkout(".")
    mounts = {inside: origin for inside, origin in image.copies if inside != "/" and origin not in checkout.files()}
    mounts = {inside: origin for inside, origin in mounts.items() if inside == image.folder or origin == "."}
    if home is None and image.folder != "/":
        mounts[image.folder] = image.context
    # A file that the image has under another name is often its settings.
    renamed = [
        Command(["cp", origin, inside])
        for inside, origin in image.copies
        if origin in checkout.files()
        and not any(os.path.normpath(os.path.join(at, os.path.relpath(origin, of or "."))) == inside
                    for at, of in mounts.items())
        and not origin.endswith((".sh", ".txt", ".lock", ".json"))
        and os.path.dirname(inside) != "/"
    ]  # fmt: skip

    def place(step: Command) -> Command:
        folder = os.path.normpath(step.folder)
        is_mounted = any((folder + "/").startswith(inside + "/") for inside in mounts)
        folder = folder if is_mounted else image.in_checkout(".", folder) or image.context
        environment = variables.as_deployed(step.environment)
        return Command([_placed_word(word, image, step.folder, mounts) for word in step.words], folder, environment)

    serve, prepare = place(serve), [*renamed, *map(place, prepare)]
    named = [*image.volumes, *serve.environment.values(), *serve.words[1:]]
    named += [word for step in prepare if step.words[0] in ("mkdir", "cp", WRITE) for word in step.words[1:3]]
    outside = sorted({top for path in [*named, *mounts] if (top := outside_paths.top_of(path))})
    folders = [path for path in (*image.volumes, *serve.words[1:]) if outside_paths.top_of(path) and "." not in path]
    prepare = [Command(["mkdir", *folders])] * bool(folders) + prepare
    return Launch(serve, f"{image.source} starts it so", prepare, mounts=mounts, outside_folders=outside)


def _placed_word(word: str, image: Image, folder: str, mounts: dict[str, str]) -> str:
    """A script or a server's settings may lie, in the image, where no mount leads."""
    found = image.in_checkout(word, folder) if word.endswith((".py", ".ini", ".conf")) else None
    if found is None and word.startswith("/") and word.endswith((".ini", ".conf")):
        found = next((file for file in checkout.files() if word.endswith("/" + file)), None)
    is_in_place = found is not None and os.path.normpath(os.path.join(mounts.get(folder, folder), word)) == found
    return word if found is None or is_in_place else commands.IN_CHECKOUT + found


def given(line: str, folder: str) -> Launch | None:
    """For the `command` of oraculum.toml."""
    return launch_of(of_script("oraculum.toml", line, folder.rstrip("/")))
