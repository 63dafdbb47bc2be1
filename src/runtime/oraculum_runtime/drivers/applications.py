"""Takes the application that a `file.py:name` stands for."""

from __future__ import annotations

import ast
import asyncio
import contextlib
import inspect
import os
import re
import runpy
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ..core import workspace
from ..core.errors import Blocked, describe
from ..hooks import imports
from ..services import orm, redis, variables
from ..services.servers import postgres_scripts, postgres_state
from . import frameworks, handover, loader
from .frameworks.base import Application
from .frameworks.django_app import DjangoApplication
from .frameworks.layers import inside, own_attributes

_DJANGO = "ROOT_URLCONF"
_DJANGO_SCRIPTS = ("manage.py", "*/wsgi.py")
_CHOSEN_SETTINGS = re.compile(r"DJANGO_SETTINGS_MODULE[\"'\]]+\s*[,=]\s*[\"']([\w.]+)")
_SCRIPT = "__main__"
_SERVES = re.compile(r"\b(run|run_app|serve|serve_forever|listen|main)\(")
_MAKES_DATABASE = re.compile(r"(db|database)_?(init|setup)|(init|create|setup)_?(db|database)")
_USUAL_NAMES = ("application", "app")

_applications: dict[str, Application] = {}


def register(reference: str, application: Application) -> None:
    """Makes the reference resolve to the application as deployed, with its middleware."""
    _applications[reference] = application


def load_application(reference: str) -> Application:
    """`file.py:name` is an application or its factory. `__main__` is whatever the script serves."""
    if reference not in _applications:
        try:
            _applications[reference] = load(reference)
        except Blocked:
            raise
        except BaseException as error:
            raise Blocked(loader.explain(f"starting {reference}", error)) from error
    return _applications[reference]


def load(reference: str, *, runs_database_scripts: bool = True) -> Application:
    """With no name after the colon, it is the file's one application."""
    file, _, name = reference.rpartition(":")
    sys.argv = [os.path.join(workspace.root, file)]
    notes = make_databases(Path(workspace.root, file).parent) if runs_database_scripts else []
    return with_tables(_django(file) if name == _DJANGO else _find(loader.import_file(file), reference), notes)


def with_tables(application: Application, notes: list[str]) -> Application:
    orm.make_tables()
    # One with an event loop has yet to run its start-up handlers.
    if not application.runs_event_loop:
        postgres_state.end_start()
    application.assumptions += notes + orm.assumptions + postgres_scripts.assumptions + redis.assumptions
    application.assumptions += imports.failures
    return application


def awaited(made: Any) -> Any:
    return asyncio.new_event_loop().run_until_complete(made) if inspect.iscoroutine(made) else made


def start_framework_around(file: str) -> None:
    """A module of a Django project cannot be imported before Django is set up."""
    path = Path(workspace.root, file)
    folders = (folder for folder in path.parents if workspace.is_within(str(folder), workspace.root))
    base = next((folder for folder in folders if (folder / "manage.py").is_file()), None)
    if base and not _applications and re.search(rb"^(from|import) .*(django|models)", path.read_bytes(), re.MULTILINE):
        for settings in _settings_chosen_in(base)[:1]:
            with contextlib.suppress(Blocked):
                load_application(f"{settings}:{_DJANGO}")


def _settings_chosen_in(base: Path) -> list[str]:
    scripts = (path.read_text(errors="replace") for name in _DJANGO_SCRIPTS for path in sorted(base.glob(name)))
    chosen = [name for text in scripts for name in _CHOSEN_SETTINGS.findall(text)]
    paths = (base / f"{name.replace('.', '/')}{end}" for name in chosen for end in (".py", "/__init__.py"))
    return [workspace.relative(str(path)) for path in paths if path.is_file() and workspace.is_target(str(path))]


def _django(file: str) -> Application:
    """The file that names the URLs may be only the base of the settings that the project's scripts choose."""
    base = loader.enter(Path(workspace.root, file))
    for candidate in _settings_chosen_in(base):
        with contextlib.suppress(Blocked):
            loader.import_file(candidate)
            file = candidate
            break
    # Ignored if the module has called `settings.configure`.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", loader.import_file(file).__name__)
    with variables.supplied(base):
        return DjangoApplication()


def _find(module: ModuleType, reference: str) -> Application:
    file, _, name = reference.rpartition(":")
    if not name:
        names = [*_USUAL_NAMES, *(one for one, thing in vars(module).items() if _is_instance_application(thing))]
        name = next((one for one in names if one in vars(module)), _SCRIPT)
    served, given = handover.served, vars(module).get(name)
    is_factory = inspect.isfunction(given) and not frameworks.is_application(given)
    failure = None if is_factory else _run_main_block(module)
    if name == _SCRIPT and not served:
        raise Blocked(loader.explain(f"running {file}", failure or RuntimeError("it serves nothing"))) from failure
    found = awaited(served[-1]) if name == _SCRIPT else loader.find_object(f"{file}:{name}")
    if is_factory:
        found = _call_factory(found)
    elif inspect.isclass(found):
        found = next((server for server in served if getattr(server, "RequestHandlerClass", None) is found), found)
    is_sure = name in (_SCRIPT, "application") or is_factory
    application = (frameworks.adapt_served if is_sure else frameworks.adapt)(_outermost(found))
    if application is None:
        raise Blocked(f"{reference} is not a web application; set `application` in oraculum.toml")
    return application


def _is_instance_application(thing: Any) -> bool:
    is_instance = callable(thing) and not issubclass(type(thing), type) and "Proxy" not in type(thing).__name__
    return frameworks.is_known(thing) or (is_instance and frameworks.is_application(thing))


def _outermost(found: Any) -> Any:
    """The middleware or parent around the application, among what was served and the modules' globals."""
    modules = [own_attributes(module) for module in list(sys.modules.values())]
    kept = [
        thing
        for members in modules
        if workspace.is_target(str(members.get("__file__")))
        for name, thing in members.items()
        if (name in _USUAL_NAMES or not inspect.isfunction(thing)) and _is_instance_application(thing)
    ]
    for outer in (*handover.served, *kept, *kept):
        if outer is not found and any(inner is found for _, inner in inside(outer)):
            is_mutual = any(inner is outer for _, inner in inside(found))
            found = found if is_mutual else outer
    return found


def _call_factory(factory: Any) -> Any:
    made = None
    with handover.as_script():
        made = awaited(_with_usual_arguments(factory))
    if isinstance(made, tuple):
        made = made[0]
    return handover.served[-1] if made is None and handover.served else made


def _with_usual_arguments(factory: Any) -> Any:
    required = [one for one in inspect.signature(factory).parameters.values() if one.default is one.empty]
    if sum(one.kind == one.POSITIONAL_OR_KEYWORD for one in required) > 1:
        advice = "set `application` in oraculum.toml to a name that holds what it makes"
        raise Blocked(f"the arguments of the factory `{factory.__name__}` cannot be guessed; {advice}")
    if len(required) != 1 or required[0].kind in (required[0].VAR_POSITIONAL, required[0].VAR_KEYWORD):
        return factory()
    # A testing configuration would switch checks off, so none is asked for.
    usual: tuple[Any, ...] = ([],) if required[0].name in ("argv", "args") else ("production", "default", {})
    for argument in usual:
        with contextlib.suppress(Exception):
            return factory(argument)
    return factory(None)


def _run_main_block(module: ModuleType) -> BaseException | None:
    """Scripts often make their tables there, just before they serve. Gives the error, if it failed."""
    path = module.__file__ or ""
    blocks = [
        node
        for node in ast.parse(Path(path).read_bytes()).body
        if isinstance(node, ast.If) and _SCRIPT in ast.unparse(node.test)
    ]
    try:
        for block in (block for block in blocks if _SERVES.search(ast.unparse(block))):
            with handover.as_script():
                exec(compile(ast.Module(block.body, []), path, "exec"), vars(module))
    except BaseException as error:
        return error
    return None


def make_databases(folder: Path) -> list[str]:
    assumptions = []
    for script in sorted(path for path in folder.glob("*.py") if _MAKES_DATABASE.fullmatch(path.stem)):
        name = workspace.relative(str(script))
        try:
            with handover.as_script():
                loader.enter(script)
                runpy.run_path(str(script), run_name=_SCRIPT)
            assumptions.append(f"the database is as {name} makes it")
        except BaseException as error:
            assumptions.append(f"{name} was run to make the database, and ended with {describe(error)}")
    return assumptions
