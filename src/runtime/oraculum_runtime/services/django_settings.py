"""Changes the Django settings that name outside services, as they are loaded."""

from __future__ import annotations

import importlib.util
import os
import re
from typing import Any

from ..core import made_up, workspace
from ..hooks import state
from . import django_mail
from .database import postgres_driver
from .servers import postgres_scripts, switchboard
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
    """The cache that memory replaces also lends its connection, which then goes to Redis or its stand-in."""
    lend = django_redis.get_redis_connection

    def get_redis_connection(*args: Any, **options: Any) -> Any:
        try:
            return lend(*args, **options)
        except NotImplementedError:
            return importlib.import_module("redis").Redis(_HOST)

    django_redis.get_redis_connection = get_redis_connection


def _has_postgres(engine: str) -> bool:
    """PostGIS's backend needs libraries of the system's, which are seldom there."""
    is_wanted = dialect_named(engine) == switchboard.POSTGRES and "gis" not in engine
    has_driver = is_wanted and bool(postgres_driver(("psycopg", "psycopg2")))
    return has_driver and switchboard.POSTGRES in switchboard.available


def _has_redis(cache: dict[str, Any]) -> bool:
    is_wanted = "redis" in str(cache.get("BACKEND")) and re.match(r"\W*(rediss?|unix)://", str(cache.get("LOCATION")))
    return bool(is_wanted and switchboard.REDIS in switchboard.available and importlib.util.find_spec("redis"))


def _adjust(settings: Any) -> None:
    global was_debugging
    was_debugging |= bool(settings.DEBUG)
    for alias, database in settings.DATABASES.items():
        if _has_postgres(str(database.get("ENGINE"))):
            # A variable that nobody has set may have left it blank.
            database["NAME"], postgres_scripts.is_wanted = database.get("NAME") or alias, False
            continue
        is_sqlite = str(database.get("ENGINE")).endswith("sqlite3")
        if not is_sqlite:
            assumptions.append(f"SQLite stands in for the `{alias}` database")
            replaced.append(alias)
            state.replaced_dialect = dialect_named(str(database.get("ENGINE")))
        # SQLite files that the checkout holds are kept, with their rows.
        path = os.path.abspath(str(database.get("NAME")))
        if not (is_sqlite and workspace.is_within(path, workspace.scratch) and os.path.isdir(os.path.dirname(path))):
            path = os.path.join(workspace.scratch, "tmp", f"{alias}.sqlite3")
            kept = {name: database[name] for name in ("ATOMIC_REQUESTS", "AUTOCOMMIT") if name in database}
            settings.DATABASES[alias] = {**kept, "ENGINE": "django.db.backends.sqlite3", "NAME": path}
    for alias, cache in settings.CACHES.items():
        if not (_has_redis(cache) or any(kind in str(cache.get("BACKEND")) for kind in _LOCAL_CACHES)):
            settings.CACHES[alias] = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "LOCATION": alias}
            assumptions.append(f"memory stands in for the `{alias}` cache")
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, _HOST]
    settings.SECRET_KEY = getattr(settings, "SECRET_KEY", None) or made_up.secret(32)
    # Debug pages are slow, and their echo of the request is not the application's.
    settings.DEBUG = False
    django_mail.adjust(settings)
    # A manifest of static files exists only after a build.
    if hasattr(settings, "STORAGES"):
        settings.STORAGES = {**settings.STORAGES, "staticfiles": {"BACKEND": _PLAIN_STATIC_FILES}}
    else:
        settings.STATICFILES_STORAGE = _PLAIN_STATIC_FILES
    settings.COMPRESS_ENABLED, settings.COMPRESS_PRECOMPILERS = False, ()
