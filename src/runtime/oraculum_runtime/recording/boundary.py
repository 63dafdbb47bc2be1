"""Sees each request where a test's client hands it to a WSGI or ASGI application."""

from __future__ import annotations

import contextlib
import functools
import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..core.scenario import WEBSOCKET
from ..hooks.imports import after_import
from . import goals
from .exchange import Exchange

# Each is called before a request is handled, and after.
before: list[Callable[[], None]] = []
after: list[Callable[[Exchange], None]] = []

_open: list[Exchange] = []


def install() -> None:
    after_import("django.test.client", _patch_django)
    after_import("werkzeug.test", _patch_werkzeug)
    after_import("webob.request", _patch_webob)
    after_import("flask_login.utils", _patch_flask_login)
    after_import("falcon", lambda falcon: _patch_call(getattr(falcon, "App", None) or falcon.API, wsgi))
    after_import("quart.app", lambda module: _patch_call(module.Quart, asgi))
    after_import("httpx", _patch_httpx)
    after_import("starlette.testclient", _patch_starlette)
    after_import("asgiref.testing", _patch_communicator)


def forget() -> None:
    """A test may end while its request is still open."""
    _open.clear()
    goals.end()


@contextlib.contextmanager
def _recorded(exchange: Exchange) -> Iterator[None]:
    for listener in before:
        listener()
    _open.append(exchange)
    exchange.lines = goals.begin()
    try:
        yield
    finally:
        forget()
        for hear in after:
            hear(exchange)


def _from_environ(environ: dict[str, Any]) -> Exchange:
    names = {key: key.removeprefix("HTTP_") for key in environ if key.startswith("HTTP_") or key == "CONTENT_TYPE"}
    headers = {name.replace("_", "-").lower(): str(environ[key]) for key, name in names.items()}
    path = (environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")).encode("latin-1", "replace")
    exchange = Exchange(
        environ["REQUEST_METHOD"], path.decode("utf-8", "replace"), environ.get("QUERY_STRING", ""), headers
    )
    if str(length := environ.get("CONTENT_LENGTH")).isdecimal():
        exchange.body = environ["wsgi.input"].read(int(length or 0))
        environ["wsgi.input"] = io.BytesIO(exchange.body)
    return exchange


def _from_scope(scope: dict[str, Any]) -> Exchange:
    def text(data: bytes | str) -> str:
        return data if isinstance(data, str) else data.decode("latin-1")

    headers = {text(name).lower(): text(value) for name, value in scope.get("headers", ())}
    return Exchange(scope.get("method", WEBSOCKET), scope["path"], text(scope.get("query_string", "")), headers)


class _Copied:
    """A WSGI reply, which is noted as the client reads it."""

    def __init__(self, chunks: Iterable[bytes], exchange: Exchange) -> None:
        self._chunks, self._exchange = chunks, exchange
        self.close = getattr(chunks, "close", lambda: None)

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._chunks:
            self._exchange.add_to_reply(chunk)
            yield chunk


def wsgi(application: Callable[..., Any]) -> Callable[..., Any]:
    def recording(environ: dict[str, Any], start_response: Callable[..., Any]) -> Any:
        # An application may ask itself for a page.
        if _open:
            return application(environ, start_response)
        exchange = _from_environ(environ)

        def start(status: str, headers: list[tuple[str, str]], *rest: Any) -> Any:
            exchange.status = int(status[:3])
            exchange.location = next((value for name, value in headers if name.lower() == "location"), "")
            return start_response(status, headers, *rest)

        with _recorded(exchange):
            return _Copied(application(environ, start), exchange)

    return recording


def asgi(application: Callable[..., Any]) -> Callable[..., Any]:
    async def recording(scope: dict[str, Any], receive: Callable[..., Any], send: Callable[..., Any]) -> Any:
        if _open or scope.get("type") not in ("http", "websocket"):
            return await application(scope, receive, send)
        exchange = _from_scope(scope)

        async def receiving() -> Any:
            message = await receive()
            exchange.body += message.get("body", b"")
            # A step holds one message.
            if message["type"] == "websocket.receive" and not exchange.body:
                exchange.body = message.get("bytes") or (message.get("text") or "").encode()
            return message

        async def sending(message: dict[str, Any]) -> None:
            exchange.status = message.get("status", exchange.status)
            for name, value in message.get("headers") or ():
                exchange.location = value.decode("latin-1") if name.lower() == b"location" else exchange.location
            exchange.add_to_reply(message.get("body", b""))
            await send(message)

        with _recorded(exchange):
            return await application(scope, receiving, sending)

    return recording


def _patch_call(owner: Any, wrap: Callable[..., Any]) -> None:
    call = owner.__call__
    owner.__call__ = lambda application, *given: wrap(functools.partial(call, application))(*given)


def _patch_transport(transport: Any, wrap: Callable[..., Any]) -> None:
    create = transport.__init__

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        create(self, *args, **kwargs)
        self.app = wrap(self.app)

    transport.__init__ = __init__


def _patch_httpx(httpx: Any) -> None:
    _patch_transport(httpx.ASGITransport, asgi)
    _patch_transport(httpx.WSGITransport, wsgi)


def _patch_starlette(module: Any) -> None:
    _patch_transport(getattr(module, "_TestClientTransport", None) or module._ASGIAdapter, asgi)


def _patch_communicator(module: Any) -> None:
    from asgiref.compatibility import guarantee_single_callable

    create = module.ApplicationCommunicator.__init__
    module.ApplicationCommunicator.__init__ = lambda self, application, scope: create(
        self,
        asgi(guarantee_single_callable(application)),  # type: ignore[no-untyped-call]
        scope,
    )


def _patch_werkzeug(module: Any) -> None:
    run = module.run_wsgi_app
    module.run_wsgi_app = lambda app, *args, **kwargs: run(wsgi(app), *args, **kwargs)


def _patch_webob(module: Any) -> None:
    call = module.BaseRequest.call_application
    module.BaseRequest.call_application = lambda request, application, *args, **kwargs: call(
        request, wsgi(application), *args, **kwargs
    )


def _patch_django(module: Any) -> None:
    call = module.ClientHandler.__call__

    def recording(handler: Any, environ: dict[str, Any]) -> Any:
        if _open:
            return call(handler, environ)
        exchange = _from_environ(environ)
        with _recorded(exchange):
            response = call(handler, environ)
            _note_django_reply(exchange, response, response.wsgi_request)
        return response

    module.ClientHandler.__call__ = recording
    if hasattr(module, "AsyncClientHandler"):
        _patch_async_django(module.AsyncClientHandler)


def _patch_async_django(owner: Any) -> None:
    from asgiref.sync import sync_to_async

    call = owner.__call__

    async def recording(handler: Any, scope: dict[str, Any]) -> Any:
        exchange = _from_scope(scope)
        if "_body_file" in scope:
            exchange.body = scope["_body_file"].read()
            scope["_body_file"] = type(scope["_body_file"])(exchange.body)
        with _recorded(exchange):
            response = await call(handler, scope)
            await sync_to_async(_note_django_reply)(exchange, response, response.asgi_request)
        return response

    owner.__call__ = recording


def _note_django_reply(exchange: Exchange, response: Any, request: Any) -> None:
    exchange.status, exchange.location = response.status_code, response.get("Location", "")
    exchange.add_to_reply(b"" if response.streaming else response.content)
    if hasattr(request, "user"):
        _note_user(exchange, request.user, "pk")


def _patch_flask_login(utils: Any) -> None:
    get_user = utils._get_user

    def noting() -> Any:
        user = get_user()
        # Later in the request, the user may be one who has only just signed in.
        if _open and _open[0].is_signed_in is None:
            _open[0].is_signed_in = False
            _note_user(_open[0], user, "id")
        return user

    utils._get_user = noting


def _note_user(exchange: Exchange, user: Any, key: str) -> None:
    exchange.is_signed_in = bool(getattr(user, "is_authenticated", False))
    if exchange.is_signed_in:
        exchange.account = str(getattr(user, key, None))
        exchange.is_administrator = any(
            getattr(user, flag, None) is True for flag in ("is_staff", "is_superuser", "is_admin")
        )
