"""Tells what kind of thing a failed start lacked, and changes the launch so that the next one has it."""

from __future__ import annotations

import copy
import os
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Any

from ...core import workspace
from ...core.errors import Blocked, describe
from ...hooks import lazy_annotations
from ...services import django_settings, network, packages, template_tags, variables
from . import checkout, missing_files, missing_tables, missing_variables, newer_syntax
from .launch import INITIALISE, Launch
from .subcommands import is_initialiser

Repair = Callable[[Launch, list[BaseException], str], bool]

# In scratch: all that the target prints while it is checked.
LOG_FILE = "work/log"
_ONLY_IN_SOME_PYTHONS = re.compile(
    "aifc|annotationlib|asynchat|asyncore|audioop|cgi|cgitb|compression|crypt|formatter|imghdr|imp|lib2to3|mailcap|"
    "nntplib|parser|pipes|smtpd|sndhdr|telnetlib|tomllib|uu|xdrlib"
)
_NOT_A_REPAIR = re.compile("help|version|serve|run|start|debug|dev|test|demo|drop|reset")
_TIMESTAMP = re.compile(r"\[?\d{4}-\d\d-\d\d[ T][\d:.,+Z]+\]?")
_LAST_OUTPUT_BYTES = 1500


def diagnose(error: BaseException | None, launch: Launch) -> dict[str, Any]:
    """`error` is None for a page that failed with no error that we could see."""
    causes = _causes(error)
    said = " ".join([*map(_text_of, causes), _last_output() if _may_be_explained_in_log(causes) else ""])
    repaired = copy.deepcopy(launch)
    mishaps: list[str] = []
    is_repaired = any(_tries(repair, repaired, causes, said, mishaps) for repair in _REPAIRS)
    shown = next((cause for cause in causes if not isinstance(cause, Blocked)), error)
    lines = traceback.format_exception(type(shown), shown, _from_target_on(shown.__traceback__)) if shown else []
    return {
        "reason": _printable(_reason(shown) if shown else "the application answered with an error"),
        "traceback": _printable("".join([*lines, *mishaps])),
        "missing_module": _missing_module(causes, said),
        "blames_python": _blames_python(causes, said),
        "repaired": repaired.to_json() if is_repaired else None,
    }


def _tries(repair: Repair, launch: Launch, causes: list[BaseException], said: str, mishaps: list[str]) -> bool:
    """A fault in one repair must hide neither the target's own error nor the other repairs."""
    try:
        return repair(launch, causes, said)
    except Exception as error:
        mishaps.append(f"oraculum's own repair `{repair.__name__}` failed with {describe(error)}\n")
        return False


def _from_target_on(frames: TracebackType | None) -> TracebackType | None:
    """Without the frames of our own that led to the target."""
    first = frames
    while first and not workspace.is_target(first.tb_frame.f_code.co_filename):
        first = first.tb_next
    return first or frames


def _printable(text: str) -> str:
    return workspace.portable(text).encode("utf-8", "backslashreplace").decode()


def _reason(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if workspace.is_target(frame.filename)]
    place = f" at {workspace.relative(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    if isinstance(error, SystemExit) and not isinstance(error.code, str):
        # The very last may be the edge of a box.
        worded = [line for line in _printable(_last_output()).splitlines() if re.search(r"\w", line)]
        last_line = _TIMESTAMP.sub("", "".join(worded[-1:])).strip(" │")[-200:]
        return f"it exited with code {error.code or 0}{place}" + (f", after `{last_line}`" if last_line else "")
    return str(error) if isinstance(error, Blocked) else describe(error) + place


def _causes(error: BaseException | None) -> list[BaseException]:
    """The error itself first."""
    causes: list[BaseException] = []
    while error is not None and not any(error is cause for cause in causes):
        causes.append(error)
        error = error.__cause__ or error.__context__
    return causes


def _text_of(error: BaseException) -> str:
    try:
        return f"{type(error).__name__} {error}"
    except Exception:
        return ""


def _may_be_explained_in_log(causes: list[BaseException]) -> bool:
    return all(isinstance(cause, Blocked) for cause in causes) or any(isinstance(one, SystemExit) for one in causes)


def _last_output() -> str:
    for stream in (sys.stdout, sys.stderr):
        if not getattr(stream, "closed", True):
            stream.flush()
    path = Path(workspace.scratch, LOG_FILE)
    return path.read_bytes()[-_LAST_OUTPUT_BYTES:].decode("utf-8", "replace") if path.exists() else ""


def _missing_module(causes: list[BaseException], said: str) -> str | None:
    found = re.search(
        r"No module named '([\w.]+)'|PackageNotFoundError.*? ([\w.-]+)(?: |$)|The '([\w.-]+).*?' distrib", said
    )
    named = (cause.name for cause in causes if isinstance(cause, ModuleNotFoundError) and cause.name)
    return next(named, None) or (found and next(filter(None, found.groups()))) or None


def _blames_python(causes: list[BaseException], said: str) -> bool:
    lacking = re.search(r"cannot import name '\w+' from '([\w.]+)'|module '([\w.]+)' has no attribute", said)
    if lacking and (module := sys.modules.get((lacking[1] or lacking[2]).partition(".")[0])):
        inside = os.path.relpath(vars(module).get("__file__") or os.__file__, os.path.dirname(os.__file__))
        return not inside.startswith(("..", "site-packages")) and vars(module).get("__file__", "") is not None
    is_absent = _ONLY_IN_SOME_PYTHONS.fullmatch(_missing_module(causes, said) or "") is not None
    # Were there an interpreter for the newer syntax, it would have been chosen.
    is_unparsed = any(type(cause) is SyntaxError for cause in causes) and not newer_syntax.file_to_repair(causes)
    return is_absent or is_unparsed


def _module(launch: Launch, causes: list[BaseException], said: str) -> bool:
    name = _missing_module(causes, said)
    if name is None:
        imported = re.search(r"cannot import name '(\w+)'", said)
        return bool(imported and missing_files.from_sample(launch, lambda file: file.endswith(f"/{imported[1]}.py")))
    endings = tuple(f"/{name.replace('.', '/')}{end}" for end in (".py", "/__init__.py"))
    if missing_files.from_sample(launch, lambda file: f"/{file}".endswith(endings)):
        return True
    failing = _failing_file(causes)
    # A file that is named after the library which it imports cannot stand for that library.
    for file in (one for one in checkout.named(r".*\.py") if one != failing):
        folder = next((f"/{file}".removesuffix(end)[1:] for end in endings if f"/{file}".endswith(end)), None)
        if folder is not None and folder not in launch.module_folders and _is_imported_from(folder, failing):
            launch.module_folders.append(folder)
            return launch.add_repair(f"{folder or 'the source root'} is on the module path")
    return False


def _failing_file(causes: list[BaseException]) -> str | None:
    files = [frame.filename for cause in causes for frame in traceback.extract_tb(cause.__traceback__)]
    return next((workspace.relative(file) for file in reversed(files) if workspace.is_target(file)), None)


def _is_imported_from(folder: str, failing: str | None) -> bool:
    """A folder at or above the code that failed. A module of that name elsewhere is only a namesake."""
    return failing is None or not folder or failing.startswith(folder + "/")


def _template_tag(launch: Launch, causes: list[BaseException], said: str) -> bool:
    name = next(filter(None, map(template_tags.to_blame, causes)), None)
    launch.silenced_tags += [name] if name else []
    return name is not None and launch.add_repair(f"the template tag {name} prints nothing, since it fails here")


def _annotation(launch: Launch, causes: list[BaseException], said: str) -> bool:
    for file in map(lazy_annotations.file_that_needs_them, causes):
        if file and file not in launch.lazily_annotated_files:
            launch.lazily_annotated_files.append(file)
            return launch.add_repair(f"the annotations of {file} are not evaluated, as on Python 3.14")
    return False


def _debug_switch(launch: Launch, causes: list[BaseException], said: str) -> bool:
    """Settings that default to debugging add tools which fail once debugging is off."""
    names = [name for name in variables.absent if re.search("(^|_)DEBUG$", name) and name not in launch.made_up]
    launch.made_up.update(dict.fromkeys(names if django_settings.was_debugging else (), "0"))
    return bool(names) and django_settings.was_debugging


def _offline(launch: Launch, causes: list[BaseException], said: str) -> bool:
    """Code that downloads as it starts often expects a failure, and never our empty answer."""
    if not network.has_answered_at_start or launch.is_offline:
        return False
    launch.is_offline = True
    return launch.add_repair("it starts with no network")


def _stub(launch: Launch, causes: list[BaseException], said: str) -> bool:
    """Only for a whole package that is neither the project's nor Python's."""
    name = next((cause.name for cause in causes if isinstance(cause, ModuleNotFoundError)), None) or "."
    is_by_target = any(
        workspace.is_target(frame.filename) for cause in causes for frame in traceback.extract_tb(cause.__traceback__)
    )
    if "." in name or not is_by_target or re.search("settings|config|secret", name) or name in launch.stubbed_modules:
        return False
    launch.stubbed_modules.append(name)
    return launch.add_repair(f"no package provides the module {name}, so it is a stub, which fails when a call uses it")


def _advised_command(launch: Launch, causes: list[BaseException], said: str) -> bool:
    """The error may name the project's own command that repairs it."""
    programs = "|".join(map(re.escape, [*packages.console_scripts, "python manage.py", "python3 manage.py"]))
    quoted = re.findall(rf"(?:[`'\"]|: +|run |\$ )({programs})((?: [a-z][\w-]*){{1,2}})(?:[`'\"]|$|\n)", said)
    whole = [(name, "") for name in packages.console_scripts if is_initialiser(name) and name in said]
    for program, words in (*whole, *quoted):
        command = replace(launch.serve, words=f"{program}{words}".split())
        if not _NOT_A_REPAIR.search(words) and all(step.words != command.words for step in launch.prepare):
            later = (at for at, step in enumerate(launch.prepare) if step.words[-1] == INITIALISE)
            launch.prepare.insert(next(later, len(launch.prepare)), command)
            return True
    return False


def _initialiser(launch: Launch, causes: list[BaseException], said: str) -> bool:
    is_in_code = any(isinstance(cause, (ImportError, NameError, SyntaxError)) for cause in causes)
    if not launch.initialisers or is_in_code:
        return False
    launch.prepare += launch.initialisers
    launch.initialisers = []
    return True


_REPAIRS: tuple[Repair, ...] = (
    _module,
    newer_syntax.repair,
    _annotation,
    _template_tag,
    missing_files.outside_folder,
    _advised_command,
    missing_tables.migrations,
    missing_tables.scripts,
    missing_tables.stand_in,
    _stub,
    missing_variables.named,
    _debug_switch,
    _offline,
    missing_files.named,
    missing_files.settings,
    missing_variables.on_failing_line,
    missing_variables.of_likely_kind,
    _initialiser,
    missing_files.empty,
    missing_tables.broken_driver,
)
