"""Stand-ins for what the sandbox withholds, placed below every library so that no alias avoids them."""

from ..core import patterns
from ..hooks import watch
from . import (
    clock,
    database,
    django_database,
    django_settings,
    files,
    ldap,
    locks,
    machine,
    mongo,
    network,
    orm,
    rows,
    sqlite_state,
)

_installed = False


def install() -> None:
    global _installed
    if not _installed:
        _installed = True
        watch.follow_into_threads()
        patterns.watch_compiling()
        for standin in (files, network, clock, locks, database, orm, django_settings, django_database):
            standin.install()
        for standin in (machine, mongo, ldap, sqlite_state, rows):
            standin.install()
