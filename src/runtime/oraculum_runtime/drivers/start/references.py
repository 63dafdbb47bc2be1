"""The applications that the source is seen to make, and whether a running one is or holds each."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from ...core import workspace
from .. import frameworks, loader
from ..frameworks.base import Application
from . import checkout

# In place of a name: Django's settings module, and whatever a script hands to a server.
DJANGO, SCRIPT = "ROOT_URLCONF", "__main__"


@dataclass
class Reference:
    # As `file.py:name`.
    name: str
    # The factory that makes it.
    factory: str | None = None
    # Applications and scripts that import it, and so may wrap it.
    outer: list[str] = field(default_factory=list)
    # Whether oraculum.toml names it.
    is_named: bool = False

    @property
    def file(self) -> str:
        return self.name.rpartition(":")[0]

    @property
    def member(self) -> str:
        return self.name.rpartition(":")[2]

    def is_served_by(self, application: Application, files_run: set[str]) -> bool:
        if self.member == DJANGO:
            urls = getattr(getattr(sys.modules.get("django.conf"), "settings", None), "_wrapped", None)
            urls = getattr(urls, DJANGO, None)
            same_urls = urls and re.search(rf"{DJANGO}\s*=\s*[\"']{re.escape(urls)}[\"']", checkout.text_of(self.file))
            return bool(urls) and (self.file in files_run or bool(same_urls))
        if self.file not in files_run:
            return self.factory is not None and self.factory.rpartition(":")[0] in files_run
        module = loader.loaded(Path(workspace.root, self.file))
        found = vars(module).get(self.member) if module else None
        return not frameworks.is_known(found) or any(found is layer for layer in application.layers())
