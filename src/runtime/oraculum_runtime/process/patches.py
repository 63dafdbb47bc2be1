"""The list of patches that every target's process gets.

Others depend on the job. An oracle adds its own in `Oracle.install`, a launch's repairs add theirs in
`drivers.start.run`, and the project's packages theirs in `services.packages`.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any

from ..core.sites import Site
from ..drivers import frameworks, handover
from ..hooks import regexes, rewrite, statements, watch
from ..hooks.imports import after_import
from ..services import (
    background,
    clock,
    database,
    django_database,
    django_settings,
    files,
    ldap,
    locks,
    machine,
    mail,
    mail_addresses,
    mongo,
    network,
    orm,
    password_hashing,
    redis,
    rows,
    sqlite_state,
    ssh,
    task_queues,
    thread_locals,
)
from ..services.servers import postgres_drivers, postgres_scripts, switchboard


def _patch_driver(name: str, driver: Any) -> None:
    is_for_server = database.DRIVERS[name] in switchboard.available
    if is_for_server and "sqlalchemy" not in sys.modules and postgres_scripts.has_no_schema():
        switchboard.available.discard(switchboard.POSTGRES)
        postgres_scripts.assumptions.append(
            "PostgreSQL has a stand-in, since the project has nothing that makes its tables"
        )
    has_server = database.DRIVERS[name] in switchboard.available
    (postgres_drivers.patch if has_server else database.patch_driver)(name, driver)


def _prepare_redis(_client: Any) -> None:
    """Before any fork, so that the stand-in is loaded once."""
    if switchboard.REDIS not in switchboard.available:
        redis.prepare()


# Applied at once. No run is sound without them, so a failure here ends the process.
_AT_START: tuple[Callable[[], None], ...] = (
    watch.follow_into_threads,
    background.install,
    thread_locals.install,
    regexes.watch_compiling,
    files.install,
    network.install,
    clock.install,
    locks.install,
    machine.install,
    sqlite_state.install,
    statements.install,
    rows.install,
    handover.install,
    frameworks.install_patches,
)

# Applied when the module is imported. A failure is reported under `assumptions`.
_AFTER_IMPORT: tuple[tuple[str, Callable[[Any], None]], ...] = (
    ("asyncio", background.patch_asyncio),
    ("asyncio", clock.patch_asyncio),
    ("asyncio.base_events", handover.patch_event_loops),
    ("asyncio.base_events", network.skip_asyncio_tls),
    ("multiprocessing.heap", locks.patch_heap),
    ("socketserver", handover.patch_socketserver),
    ("ssl", network.skip_tls),
    ("django.conf", django_settings.patch),
    ("django_redis", django_settings.keep_redis_connections),
    ("django.db.migrations.executor", django_database.skip_failed_migrations),
    ("django.db.models.signals", django_database.ignore_historical_models),
    ("django.contrib.postgres.fields.array", django_database.allow_arrays),
    ("django.db.backends.utils", django_database.note_statements),
    # `create_engine` has moved between releases.
    ("sqlalchemy.engine.create", orm.patch_create_engine),
    ("sqlalchemy.engine", orm.patch_create_engine),
    ("sqlalchemy.dialects.sqlite.base", orm.allow_server_types),
    *((name, functools.partial(_patch_driver, name)) for name in database.DRIVERS),
    *password_hashing.PATCHES,
    ("redis", _prepare_redis),
    ("pymongo", mongo.patch_pymongo),
    ("motor.motor_asyncio", mongo.patch_motor),
    ("flask_pymongo", mongo.patch_flask_pymongo),
    ("email_validator", mail_addresses.allow_ours),
    ("ldap3", ldap.patch),
    ("paramiko.client", ssh.patch),
    ("fabric.config", ssh.skip_system_config),
    *task_queues.PATCHES,
    *mail.PATCHES,
)


def install(sites: Iterable[Site]) -> None:
    """Must come before the target is imported. A later call only adds sites."""
    rewrite.install(sites, watch.on_call, watch.on_value)
    _install_once()


@functools.cache
def _install_once() -> None:
    for apply in _AT_START:
        apply()
    for module, patch in _AFTER_IMPORT:
        after_import(module, patch)
