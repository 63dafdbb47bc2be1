"""Takes the application at the moment that it is handed to a server, with all that is wrapped round it."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

from ..hooks import limits
from ..hooks.imports import after_import
from . import server_commands

# What the target has asked a server to serve.
served: list[Any] = []
_is_in_script = False


class _Listening(BaseException):
    """Leaves a script at the point where it would serve."""


@contextlib.contextmanager
def as_script() -> Iterator[None]:
    """Ends when something is handed over, or when the script has waited too long for nothing."""
    global _is_in_script

    def leave(*_: object) -> None:
        raise _Listening

    real_exit, os._exit, _is_in_script = os._exit, leave, True  # type: ignore[assignment]
    signal.signal(signal.SIGUSR2, lambda *_: leave() if _is_in_script else None)
    try:
        with contextlib.suppress(_Listening), limits.starting():
            yield
    finally:
        os._exit, _is_in_script = real_exit, False


def take(application: Any, *_: Any, **__: Any) -> None:
    served.append(application)
    if not _is_in_script:
        return
    if threading.current_thread() is not threading.main_thread():
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR2)
        raise SystemExit
    raise _Listening


def _take_named(application: Any, *_: Any, **options: Any) -> None:
    if isinstance(application, str):
        application = server_commands.load(["uvicorn", application, *["--factory"] * bool(options.get("factory"))])
    take(application)


def replace(module: str, path: str, stand_in: Callable[..., Any]) -> None:
    """Once the module is imported, puts the stand-in at a dotted path in it, such as `Flask.run`."""

    def patch(owner: Any) -> None:
        *above, name = path.split(".")
        for part in above:
            owner = getattr(owner, part)
        setattr(owner, name, stand_in)

    after_import(module, patch)


def patch_socketserver(socketserver: Any) -> None:
    create = socketserver.TCPServer.__init__
    socketserver.TCPServer.__init__ = lambda server, address, handler, *_, **__: create(server, address, handler, False)
    socketserver.BaseServer.serve_forever = lambda server, *_, **__: take(getattr(server, "application", server))


def _take_from_tornado(server: Any, *_: Any, **__: Any) -> None:
    """The script goes on, since it often sets the rest up between listening and starting its loop."""
    handler = server.request_callback
    served.append(getattr(handler, "wsgi_application", handler))


def patch_event_loops(base_events: Any) -> None:
    run_forever = base_events.BaseEventLoop.run_forever

    def run_until_served(loop: Any) -> None:
        def leave_if_served() -> None:
            if _is_in_script and served:
                raise _Leave
            if _is_in_script:
                loop.call_later(_POLL_SECONDS, leave_if_served)

        if _is_in_script and threading.current_thread() is threading.main_thread():
            loop.call_later(_POLL_SECONDS, leave_if_served)
        try:
            run_forever(loop)
        except _Leave:
            raise _Listening from None

    base_events.BaseEventLoop.run_forever = run_until_served


_POLL_SECONDS = 0.2


class _Leave(KeyboardInterrupt):
    """One of the two kinds of error that asyncio lets out of a callback."""


def _take_from_django(*_: Any, **__: Any) -> None:
    from django.core.servers.basehttp import get_internal_wsgi_application
    from django.utils import autoreload

    # Django keeps an error in its set-up for later, so that a reload may repair it.
    autoreload.raise_last_exception()
    take(get_internal_wsgi_application())


def _take_from_uvicorn(server: Any, *_: Any, **__: Any) -> None:
    _take_named(server.config.app, factory=getattr(server.config, "factory", False))


def _take_from_bottle(app: Any = None, **_: Any) -> None:
    import bottle

    take(app or bottle.default_app())


def _take_from_cherrypy(*_: Any, **__: Any) -> None:
    import cherrypy

    take(cherrypy.tree)


def _nothing(*_: Any, **__: Any) -> None:
    return None


_SERVERS: tuple[tuple[str, str, Callable[..., Any]], ...] = (
    ("flask.app", "Flask.run", take),
    ("quart.app", "Quart.run", take),
    ("connexion", "FlaskApp.run", take),
    ("flask_socketio", "SocketIO.run", lambda _, app, *__, **___: take(app)),
    ("werkzeug.serving", "run_simple", lambda *args, **given: take(args[2] if args[2:] else given["application"])),
    ("django.core.management.commands.runserver", "Command.run", _take_from_django),
    ("uvicorn", "run", lambda app, **options: _take_named(app, **options)),
    ("uvicorn", "Server.run", _take_from_uvicorn),
    ("uvicorn", "Server.serve", _take_from_uvicorn),
    ("hypercorn.asyncio", "serve", lambda app, *_, **__: take(app)),
    ("granian", "Granian.serve", lambda server, *_, **__: _take_named(server.target, factory=server.factory)),
    ("gunicorn.app.base", "BaseApplication.run", lambda server: take(server.wsgi())),
    ("waitress", "serve", lambda app, **_: take(app)),
    ("waitress.server", "create_server", lambda application, *_, **__: take(application)),
    ("cheroot.server", "HTTPServer.start", lambda server: take(server.wsgi_app)),
    ("cherrypy.process.wspbus", "Bus.start", _take_from_cherrypy),
    ("gevent.pywsgi", "WSGIServer.__init__", lambda _, listener, application=None, *__, **___: take(application)),
    ("gevent.baseserver", "BaseServer.get_listener", _nothing),
    ("gevent.server", "StreamServer.get_listener", _nothing),
    ("eventlet", "listen", _nothing),
    ("eventlet.wsgi", "server", lambda sock, site, *_, **__: take(site)),
    ("aiohttp.web", "run_app", lambda app, **_: take(app)),
    ("aiohttp.web_app", "Application.make_handler", take),
    ("aiohttp.web_runner", "TCPSite.start", lambda site: take(site._runner.app)),
    ("tornado.httpserver", "HTTPServer.listen", _take_from_tornado),
    ("tornado.httpserver", "HTTPServer.add_sockets", _take_from_tornado),
    ("tornado.httpserver", "HTTPServer.bind", _take_from_tornado),
    ("tornado.httpserver", "HTTPServer.start", _nothing),
    ("bottle", "run", _take_from_bottle),
    # Green threads would replace the sockets that our stand-ins answer on.
    ("gevent.monkey", "patch_all", _nothing),
    ("eventlet", "monkey_patch", _nothing),
    ("webbrowser", "open", _nothing),
    # It would report each probe's error from a thread of its own.
    ("sentry_sdk", "init", _nothing),
)


def install() -> None:
    for row in _SERVERS:
        replace(*row)
