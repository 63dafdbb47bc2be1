"""Starts a web application as its own scripts would, up to the point where it would listen."""

from __future__ import annotations

import ast
import asyncio
import contextlib
import inspect
import os
import re
import runpy
import signal
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import workspace
from ..errors import Blocked, TooSlow
from ..standins import orm, variables
from ..standins.imports import after_import
from . import frameworks, loader
from .frameworks.base import Application
from .frameworks.django_app import DjangoApplication

_DJANGO = "ROOT_URLCONF"
_DJANGO_SCRIPTS = ("manage.py", "*/wsgi.py")
_CHOSEN_SETTINGS = re.compile(r"DJANGO_SETTINGS_MODULE[\"'\]]+\s*[,=]\s*[\"']([\w.]+)")
_SCRIPT = "__main__"
_SERVES = re.compile(r"\b(run|run_app|serve|serve_forever|listen|main)\(")
_MAKES_DATABASE = re.compile(r"(db|database)_?(init|setup)|(init|create|setup)_?(db|database)")
_SCRIPT_SECONDS = 20

_applications: dict[str, Application] = {}
# What the target has asked a server to serve.
_served: list[Any] = []
_is_in_script = False


class _Listening(BaseException):
    """Leaves a script at the point where it would serve."""


def load_application(reference: str) -> Application:
    """`file.py:name` is an application or its factory. `__main__` is whatever the script serves."""
    if reference not in _applications:
        file, _, name = reference.rpartition(":")
        assumptions = _make_databases(Path(workspace.root, file).parent)
        try:
            application = _django(file) if name == _DJANGO else _find(loader.import_file(file), reference)
            orm.make_tables()
        except Blocked:
            raise
        except BaseException as error:
            raise Blocked(loader.explain(f"starting {reference}", error)) from error
        application.assumptions += assumptions + orm.assumptions
        _applications[reference] = application
    return _applications[reference]


def start_framework_around(file: str) -> None:
    """A module of a Django project cannot be imported before Django is set up."""
    path = Path(workspace.root, file)
    folders = (folder for folder in path.parents if workspace.is_within(str(folder), workspace.root))
    base = next((folder for folder in folders if (folder / "manage.py").is_file()), None)
    if base and re.search(rb"^(from|import) .*(django|models)", path.read_bytes(), re.MULTILINE):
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
    name = reference.rpartition(":")[2]
    is_factory = inspect.isfunction(vars(module).get(name)) and frameworks.adapt(vars(module)[name]) is None
    failure = None if is_factory else _run_main_block(module)
    if name == _SCRIPT and not _served:
        raise Blocked(loader.explain(f"running {reference}", failure or RuntimeError("it serves nothing")))
    found = _served[-1] if name == _SCRIPT else loader.find_object(reference)
    if is_factory:
        found = _call_factory(found)
    elif inspect.isclass(found):
        found = next((server for server in _served if getattr(server, "RequestHandlerClass", None) is found), found)
    application = frameworks.adapt(found)
    if application is None:
        raise Blocked(f"{reference} is not a web application; set `application` in oraculum.toml")
    return application


def _call_factory(factory: Any) -> Any:
    made = None
    with _as_script():
        made = _with_usual_arguments(factory)
        if inspect.isawaitable(made):
            made = asyncio.new_event_loop().run_until_complete(made)
    if isinstance(made, tuple):
        made = made[0]
    return _served[-1] if made is None and _served else made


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


@contextlib.contextmanager
def _as_script() -> Iterator[None]:
    global _is_in_script

    def leave(*_: object) -> None:
        raise _Listening

    def too_slow(*_: object) -> None:
        raise TooSlow(f"it did not start in {_SCRIPT_SECONDS} s")

    real_exit, os._exit, _is_in_script = os._exit, leave, True  # type: ignore[assignment]
    signal.signal(signal.SIGALRM, too_slow)
    signal.alarm(_SCRIPT_SECONDS)
    try:
        with contextlib.suppress(_Listening):
            yield
    finally:
        signal.alarm(0)
        os._exit, _is_in_script = real_exit, False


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
            with _as_script():
                exec(compile(ast.Module(block.body, []), path, "exec"), vars(module))
    except BaseException as error:
        return error
    return None


def _make_databases(folder: Path) -> list[str]:
    assumptions = []
    for script in sorted(path for path in folder.glob("*.py") if _MAKES_DATABASE.fullmatch(path.stem)):
        with contextlib.suppress(BaseException), _as_script():
            loader.enter(script)
            runpy.run_path(str(script), run_name=_SCRIPT)
            assumptions.append(f"the database is as {workspace.relative(str(script))} makes it")
    return assumptions


def _serve(application: Any, *_: Any, **__: Any) -> None:
    _served.append(application)
    if _is_in_script:
        raise _Listening


def _patch_socketserver(socketserver: Any) -> None:
    create = socketserver.TCPServer.__init__
    socketserver.TCPServer.__init__ = lambda server, address, handler, *_, **__: create(server, address, handler, False)
    socketserver.BaseServer.serve_forever = lambda server, *_, **__: _serve(getattr(server, "application", server))


after_import("flask.app", lambda module: setattr(module.Flask, "run", _serve))
after_import("uvicorn", lambda module: setattr(module, "run", lambda app, **_: _serve(app)))
after_import("aiohttp.web", lambda module: setattr(module, "run_app", lambda app, **_: _serve(app)))
after_import("tornado.web", lambda module: setattr(module.Application, "listen", _serve))
after_import("quart.app", lambda module: setattr(module.Quart, "run", _serve))
after_import("waitress", lambda module: setattr(module, "serve", lambda app, **_: _serve(app)))
after_import("flask_socketio", lambda module: setattr(module.SocketIO, "run", lambda _, app, *__, **___: _serve(app)))
after_import("bottle", lambda module: setattr(module, "run", lambda app=None, **_: _serve(app or module.default_app())))
after_import("connexion", lambda module: setattr(module.FlaskApp, "run", _serve))
after_import("socketserver", _patch_socketserver)
