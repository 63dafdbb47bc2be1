"""Gives the target the environment variables that it needs to start, without any of the user's."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..core import made_up, workspace
from ..core.secret_names import is_secret_variable
from . import redis
from .database import postgres_driver
from .servers import switchboard

_SAMPLE = re.compile(r"\.?env[._-](example|sample|template|temp|dist)|(example|sample)\.env")
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?([A-Z][A-Z0-9_]*)[ \t]*=[ \t]*(?:"(.*?)"|'(.*?)'|(.*?))[ \t]*(?:(?<=\s)#.*)?$""",
    re.MULTILINE,
)
_MODE = re.compile(r"(^|_)(ENV|ENVIRONMENT|MODE|STAGE)$")
# Switching one of these on is not how the application is deployed.
_SWITCH = re.compile(r"DEBUG|TEST|(^|_)DEV|INSECURE|UNSAFE|BYPASS|DEMO")
_WEAKENS = re.compile(r"(^|_)(DISABLED?|SKIP|NO|ALLOW)(_|$)")
_OFF = ("0", "false", "no", "off")
# They describe the image's own Python, or the machine.
_NOT_THE_TARGETS = re.compile(
    r"PATH|HOME|LANG|LC_\w+|TMPDIR|VIRTUAL_ENV|LD_LIBRARY_PATH|PYTHON(?!PATH$)\w*|(PIP|UV)_\w+"
)
MADE_UP = "<made-up secret>"
_SCHEMES = {"REDIS": "redis", "BROKER": "redis", "CACHE": "redis", "MONGO": "mongodb", "MAIL": "smtp"}
_BY_ENDING = (
    (r"PORT|TIMEOUT|SECONDS|MINUTES|HOURS|DAYS|SIZE|LIMIT|COUNT|WORKERS|_DB$|_ID$", "1"),
    (r"HOSTS?|HOSTNAME|DOMAINS?|SERVER", "localhost"),
    (r"ORIGINS?", "https://localhost"),
    (r"E?MAIL|FROM|SENDER", "operator@mail.invalid"),
    (r"TIME_?ZONE|TZ", "UTC"),
    (r"LEVEL", "INFO"),
    (r"ALGORITHM", "HS256"),
    (r"LANGUAGE(_CODE)?|LOCALE", "en"),
    (r"NAME|USER|USERNAME", "oraculum"),
)

assumptions: list[str] = []
# Variables that were looked for and not found, each with the target's line that looked, the latest last.
absent: dict[str, tuple[str, int]] = {}
# Those that the analyst or a repair has set, which nothing else replaces.
given: set[str] = set()
_makes_up_at_once = True


def guesses(name: str) -> list[str]:
    """Values to try in turn. Secrets differ at each import, so that no input can come to depend on one."""
    name = name.upper()
    if _SWITCH.search(name) or _WEAKENS.search(name):
        return ["False", "0"]
    database = _sqlite_address()
    scheme = next((scheme for word, scheme in _SCHEMES.items() if word in name), "http")
    address = f"{scheme}://service.invalid/" + {"redis": "0", "mongodb": "data"}.get(scheme, "")
    # The key reads as 32 bytes in Base64.
    secret, key = made_up.secret(), made_up.secret(42) + "A="
    if is_secret_variable(name):
        return [secret, key, secret[:32]]
    if _MODE.search(name):
        return ["production", "prod", "PRODUCTION"]
    if name.endswith(("URL", "URI", "DSN")):
        server = "postgresql://oraculum:oraculum@service.invalid/data"
        databases = [server, database] if has_postgres() else [database, server]
        return databases if re.search("DATABASE|SQL|(^|_)DB", name) else [address, server]
    if name.endswith("PORT") and "REDIS" in name:
        return [str(redis.PORT)]
    if name.endswith(("DIR", "DIRECTORY", "FOLDER", "ROOT", "PATH", "HOME")):
        return [_folder_for(name), *[f"{_folder_for(name)}/file"] * name.endswith("PATH")]
    return list(dict.fromkeys([_usual_value(name) or secret, "1", "False", "[]", "{}", address, '["localhost"]']))


def placeholder(name: str) -> str:
    """For a part of another variable's value. It is the same at each survey, and `filled` completes it."""
    return MADE_UP if is_secret_variable(name) else _usual_value(name.upper()) or "oraculum"


def _usual_value(name: str) -> str | None:
    return next((value for ending, value in _BY_ENDING if re.search(f"({ending})$", name)), None)


def _sqlite_address() -> str:
    return f"sqlite:///{workspace.scratch}/tmp/database.sqlite3"


def has_postgres() -> bool:
    """A project that installs a driver for it is deployed on it."""
    return switchboard.POSTGRES in switchboard.available and bool(postgres_driver())


def _folder_for(name: str) -> str:
    folder = Path(workspace.scratch, "tmp", re.sub(r"\W", "_", name.lower()))
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def as_deployed(environment: Mapping[str, str]) -> dict[str, str]:
    """Without switches for development, and without published secrets, which no real deployment keeps."""
    kept = {}
    for name, value in environment.items():
        is_for_development = _MODE.search(name) and re.match("dev|test|local|debug", value.lower())
        if _NOT_THE_TARGETS.fullmatch(name) or (_SWITCH.search(name) and value.lower() not in _OFF):
            continue
        is_secret = is_secret_variable(name) and value.lower() not in ("", "true", *_OFF)
        kept[name] = "production" if is_for_development else MADE_UP if is_secret else value
    return kept


def filled(text: str) -> str:
    return text.replace(MADE_UP, made_up.secret())


def set_unless_given(environment: Mapping[str, str]) -> None:
    os.environ.update({name: filled(value) for name, value in environment.items() if name not in given})


def set_as_given(environment: Mapping[str, str]) -> None:
    os.environ.update({name: value for name, value in environment.items() if name not in given})
    given.update(environment)


def read_samples(folder: Path) -> None:
    """A blank stays blank: it is what someone who copied the file would have."""
    for above in (folder, *folder.parents):
        if not workspace.is_within(str(above), workspace.root):
            break
        for path in sorted(path for path in above.iterdir() if _SAMPLE.fullmatch(path.name) and path.is_file()):
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            listed = {name: "".join(texts) for name, *texts in _ASSIGNMENT.findall(text)}
            for name, value in as_deployed(listed).items():
                is_database = value and name.endswith(("DATABASE_URL", "DATABASE_URI"))
                is_database = is_database and not (value.startswith("postgres") and has_postgres())
                if name not in dict(os.environ):
                    os.environ[name] = _sqlite_address() if is_database else filled(os.path.expandvars(value))
            assumption = f"the environment is as in {workspace.relative(str(path))}, with other secrets"
            assumptions.extend([assumption] if assumption not in assumptions else [])


def watch() -> None:
    """From now on an absent variable is noted, for a repair to supply if the start fails without it."""
    global _makes_up_at_once
    _makes_up_at_once = False
    kind: Any = type(os.environ)
    look_up = kind.__getitem__

    def look_up_or_note(environment: Any, name: str | bytes) -> Any:
        value = None
        try:
            value = look_up(environment, name)
        finally:
            # `os.get_exec_path` also asks for a name in bytes, and expects that to fail.
            if not value and isinstance(name, str) and (place := _asker()):
                absent.pop(name, None)
                absent[name] = place
        return value

    kind.__getitem__ = look_up_or_note


def _asker() -> tuple[str, int] | None:
    frame: Any = sys._getframe(2)
    # Neither a listing of all variables, nor a library that reads its own as it is imported.
    while frame is not None and frame.f_code.co_name not in ("__iter__", "update", "copy", "_call_with_frames_removed"):
        if workspace.is_target(frame.f_code.co_filename):
            return frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back
    return None


@contextlib.contextmanager
def supplied(folder: Path) -> Iterator[None]:
    """Makes up each variable that the target reads with `os.environ[name]`, for imports that get no repairs."""
    if not _makes_up_at_once:
        yield
        return
    read_samples(folder)
    kind: Any = type(os.environ)
    look_up = kind.__getitem__

    def look_up_or_make(environment: Any, name: str) -> Any:
        try:
            return look_up(environment, name)
        except KeyError:
            caller = sys._getframe(1)
            if environment is not os.environ or not workspace.is_target(caller.f_code.co_filename):
                raise
        environment[name] = guesses(name)[0]
        assumptions.append(f"the environment variable {name} is set, to a made-up value")
        return look_up(environment, name)

    kind.__getitem__ = look_up_or_make
    try:
        yield
    finally:
        kind.__getitem__ = look_up
