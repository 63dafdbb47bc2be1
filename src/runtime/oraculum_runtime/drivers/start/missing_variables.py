"""Repairs a start that failed for want of an environment variable, or for the value that one was given."""

from __future__ import annotations

import contextlib
import enum
import linecache
import os
import re
import sys
import traceback
import typing
from typing import Any

from ...core import workspace
from ...services import variables
from . import checkout
from .launch import Launch

_OF_ANY_TYPE = ("1", "false", "[]", "{}", "https://service.invalid/", "operator@mail.example")
_ADDRESSES = (
    "postgresql://oraculum:oraculum@service.invalid/data",
    "redis://service.invalid/0",
    "amqp://service.invalid",
)
# How a variable of each kind is named, and how an error that it causes reads.
_KINDS = {
    r"(DATABASE|DB|SQL\w*|POSTGRES\w*)_(URL|URI|DSN)$": r"sql|database|\bdsn\b",
    r"(REDIS|BROKER|CACHE)_(URL|URI)$": r"redis|broker|kombu",
    r"MONGO\w*_(URL|URI)$": r"mongo",
    r"SECRET(_KEY)?$|_KEY$": r"secret|\bkey\b|fernet|itsdangerous",
}


def named(launch: Launch, causes: list[BaseException], said: str) -> bool:
    """Those that the error names, or whose value it quotes."""
    if any(_of_settings_class(launch, cause) for cause in causes):
        return True
    words = set(re.findall(r"\w+", said))
    absent = [name for name in reversed(variables.absent) if name in words and name.isupper()]
    # A library may read the variable under a prefix, and complain of the setting without it.
    absent += [name for name in reversed(variables.absent) if "_" in (rest := name.partition("_")[2]) and rest in words]
    quoted = [name for name in launch.made_up if name in words or f"'{os.environ.get(name)}'" in said]
    return any(_guess_again(launch, name) for name in (*absent, *quoted))


def on_failing_line(launch: Launch, causes: list[BaseException], said: str) -> bool:
    """Those that the failing line read, or that gave their name to something on it."""
    frames = [frame for cause in causes for frame in traceback.extract_tb(cause.__traceback__)[::-1]]
    frames = [frame for frame in frames if workspace.is_target(frame.filename)][:1]
    if not frames or isinstance(causes[-1], ImportError):
        return False
    file, line = frames[0].filename, frames[0].lineno or 0
    # A check is often on the line before the `raise`.
    code = "".join(linecache.getline(file, number) for number in (line - 1, line))
    words = {word.upper() for word in re.findall(r"\w+", code)}
    suspects = [name for name, place in reversed(variables.absent.items()) if place == (file, line) or name in words]
    # A library that the line calls may read many of its own.
    suspects = [name for name in suspects if name in "".join(linecache.getlines(file)).upper()]
    suspects += [name for name in os.environ if name in words and f'"{name}"' in code.replace("'", '"')]
    if _with_parts(launch, said, code, [name for name in launch.made_up if name in words]):
        return True
    # Only these errors suggest that another form of value would do.
    is_of_form = any(isinstance(cause, (ValueError, TypeError)) for cause in causes)
    return any(_guess_again(launch, name) for name in suspects if is_of_form or name not in launch.made_up)


def _with_parts(launch: Launch, said: str, code: str, names: list[str]) -> bool:
    """For a value that the code splits, such as `user:password`."""
    count, separator = re.search(r"to unpack \(expected (\d+)", said), re.search(r"""split\(["'](.+?)["']""", code)
    if not (count and separator and names) or isinstance(launch.made_up[names[0]], str):
        return False
    launch.made_up[names[0]] = separator[1].join([variables.MADE_UP] * int(count[1]))
    return True


def of_likely_kind(launch: Launch, causes: list[BaseException], said: str) -> bool:
    """A library that is given nothing seldom knows which variable was meant to hold it."""
    frames = [frame.filename for cause in causes for frame in traceback.extract_tb(cause.__traceback__)[-1:]]
    about = " ".join([said, *(file.rpartition("-packages/")[2] for file in frames if not workspace.is_target(file))])
    kinds = [kind for kind, sign in _KINDS.items() if re.search(sign, about, re.IGNORECASE)]
    suspects = [name for kind in kinds for name in variables.absent if re.search(kind, name)]
    suspects = [name for name in suspects if name not in launch.made_up and not checkout.is_for_development(name)]
    return any(_guess_again(launch, name) for name in suspects)


def _guess_again(launch: Launch, name: str) -> bool:
    earlier = launch.made_up.get(name, -1)
    is_the_analysts = name in variables.given and name not in launch.made_up
    if is_the_analysts or not isinstance(earlier, int) or earlier + 1 >= len(variables.guesses(name)):
        return False
    if name.startswith("PYTHON") or name in ("DJANGO_SETTINGS_MODULE", "FLASK_APP", "PATH", "HOME"):
        return False
    launch.made_up[name] = earlier + 1
    return True


def _of_settings_class(launch: Launch, error: Any) -> bool:
    """pydantic reads all variables at once, and then says which fields it could not fill."""
    if type(error).__name__ != "ValidationError" or not hasattr(error, "errors"):
        return False
    kinds = (type(one) for frame, _ in traceback.walk_tb(error.__traceback__) for one in frame.f_locals.values())
    model: Any = next((kind for kind in kinds if any(base.__name__ == "BaseSettings" for base in kind.__mro__)), None)
    before = dict(launch.made_up)
    for problem in error.errors() if model else ():
        if problem["loc"] and (field := _field(model, str(problem["loc"][0]))):
            name, annotation = field
            if name not in variables.given:
                launch.made_up[name] = _value_of_type(name, annotation)
    return launch.made_up != before


def _field(model: Any, location: str) -> tuple[str, Any] | None:
    """Its variable and its type."""
    if hasattr(model, "model_fields"):
        for name, field in model.model_fields.items():
            aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
            if location in (name, *aliases):
                whole = aliases[0] or model.model_config.get("env_prefix", "") + name
                return whole if model.model_config.get("case_sensitive") else whole.upper(), field.annotation
        return None
    field = model.__fields__.get(location)
    name = min(field.field_info.extra["env_names"]) if field else ""
    return (name if model.__config__.case_sensitive else name.upper(), field.outer_type_) if field else None


def _value_of_type(name: str, annotation: Any) -> int | str:
    choices: list[Any] = list(typing.get_args(annotation)) if typing.get_origin(annotation) is typing.Literal else []
    if isinstance(annotation, type) and issubclass(annotation, enum.Enum):
        choices = [member.value for member in annotation]
    if choices:
        return min(
            map(str, choices), key=lambda one: (not checkout.is_for_production(one), checkout.is_for_development(one))
        )
    guesses = variables.guesses(name)
    for at, text in enumerate([*guesses, *_OF_ANY_TYPE, *_ADDRESSES]):
        if _fits(annotation, text):
            return at if at < len(guesses) else text
    return 0


def _fits(annotation: Any, text: str) -> bool:
    pydantic: Any = sys.modules["pydantic"]
    value: Any = {"[]": [], "{}": {}}.get(text, text)
    with contextlib.suppress(Exception):
        if hasattr(pydantic, "TypeAdapter"):
            pydantic.TypeAdapter(annotation).validate_python(value)
        else:
            pydantic.parse_obj_as(annotation, value)
        return True
    return False
