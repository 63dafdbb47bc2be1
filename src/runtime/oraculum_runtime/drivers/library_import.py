"""Imports a library's file as its users would: with the network down, or inside a Django project, if it takes that."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

from ..core import made_up, workspace
from ..core.errors import Blocked
from ..services import network, variables
from . import loader

_CONTRIBUTED = ("contenttypes", "auth", "sessions", "messages")


def import_library(file: str) -> None:
    try:
        loader.import_file(file)
    except Blocked:
        # What downloads at import copes with no answer better than with the stand-in's.
        is_first_time_offline = network.has_answered_at_start and not network.is_offline_at_start
        network.is_offline_at_start |= is_first_time_offline
        if not (_set_django_up(file) or is_first_time_offline):
            raise
        loader.import_file(file)
    _set_django_up(file)


def _set_django_up(file: str) -> bool:
    """Says whether it had to. A reusable application brings no settings of its own."""
    conf: Any = sys.modules.get("django.conf")
    if conf is None or conf.settings.configured or os.environ.get("DJANGO_SETTINGS_MODULE"):
        return False
    path = Path(workspace.root, file)
    parts = path.relative_to(loader.enter(path)).parts
    # Django itself is a library too, but no application.
    own = [parts[0]] if len(parts) > 1 and parts[0] != "django" else []
    conf.settings.configure(
        SECRET_KEY=made_up.secret(),
        INSTALLED_APPS=[*(f"django.contrib.{name}" for name in _CONTRIBUTED), *own],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    )
    try:
        sys.modules["django"].setup()
    except Exception as error:
        variables.assumptions.append(loader.explain("setting Django up with its default settings", error))
    else:
        variables.assumptions.append("the library is installed in a Django project that has the default settings")
    return True
