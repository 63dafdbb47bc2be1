"""Changes the Django settings that name outside services, as they are loaded."""

from __future__ import annotations

import importlib
import os
import secrets
from typing import Any

from ..core import workspace
from ..hooks import state
from .sql_engine import dialect_named

_HOST = "localhost"
_PLAIN_STATIC_FILES = "django.contrib.staticfiles.storage.StaticFilesStorage"
_LOCAL_CACHES = ("locmem", "dummy", "filebased")

assumptions: list[str] = []
# The aliases of the databases that were servers.
replaced: list[str] = []
was_debugging = False


def patch(conf: Any) -> None:
    load, configure = conf.Settings.__init__, conf.LazySettings.configure

    def __init__(settings: Any, *args: Any, **kwargs: Any) -> None:
        load(settings, *args, **kwargs)
        _adjust(settings)

    def configure_and_adjust(settings: Any, *args: Any, **kwargs: Any) -> None:
        configure(settings, *args, **kwargs)
        _adjust(settings._wrapped)

    conf.Settings.__init__, conf.LazySettings.configure = __init__, configure_and_adjust


def keep_redis_connections(django_redis: Any) -> None:
    """The cache that memory replaces also lends its connection, which then goes to the stand-in for Redis."""
    django_redis.get_redis_connection = lambda *_, **__: importlib.import_module("redis").Redis(_HOST)


def _adjust(settings: Any) -> None:
    global was_debugging
    was_debugging |= bool(settings.DEBUG)
    for alias, database in settings.DATABASES.items():
        is_sqlite = str(database.get("ENGINE")).endswith("sqlite3")
        if not is_sqlite:
            assumptions.append(f"SQLite stands in for the `{alias}` database")
            replaced.append(alias)
            state.replaced_dialect = dialect_named(str(database.get("ENGINE")))
        # SQLite files that the checkout holds are kept, with their rows.
        path = os.path.abspath(str(database.get("NAME")))
        if not (is_sqlite and workspace.is_within(path, workspace.scratch) and os.path.isdir(os.path.dirname(path))):
            path = os.path.join(workspace.scratch, "tmp", f"{alias}.sqlite3")
            settings.DATABASES[alias] = {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    for alias, cache in settings.CACHES.items():
        if not any(kind in str(cache.get("BACKEND")) for kind in _LOCAL_CACHES):
            settings.CACHES[alias] = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "LOCATION": alias}
            assumptions.append(f"memory stands in for the `{alias}` cache")
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, _HOST]
    settings.SECRET_KEY = getattr(settings, "SECRET_KEY", None) or secrets.token_hex(16)
    # Debug pages are slow, and their echo of the request is not the application's.
    settings.DEBUG = False
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
    # A manifest of static files exists only after a build.
    if hasattr(settings, "STORAGES"):
        settings.STORAGES = {**settings.STORAGES, "staticfiles": {"BACKEND": _PLAIN_STATIC_FILES}}
    else:
        settings.STATICFILES_STORAGE = _PLAIN_STATIC_FILES
    settings.COMPRESS_ENABLED, settings.COMPRESS_PRECOMPILERS = False, ()
