"""Stand-ins for what the sandbox withholds, placed below every library so that no alias avoids them."""

from .. import watch
from . import database, directory, files, network, sqlite_state

_installed = False


def install() -> None:
    global _installed
    if not _installed:
        _installed = True
        watch.follow_into_threads()
        files.install()
        network.install()
        database.install()
        directory.install()
        sqlite_state.install()
