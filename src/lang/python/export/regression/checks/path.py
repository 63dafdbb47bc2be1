"""Path traversal."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

from ..case import MARKER, WORD, Check
from ..guard import CHANGING_EVENTS, is_within, scratch


class PathCheck(Check):
    """Compares where the marker's file is with where ordinary input's was. A file that is to be read is made first."""

    variants = (f"../{MARKER}", f"../../{MARKER}", f"/$SCRATCH/{MARKER}", f"....//{MARKER}", f"..././{MARKER}")

    def __init__(self, *, plants_on_stat: bool) -> None:
        super().__init__()
        self.plants_on_stat = plants_on_stat
        self.homes: list[str] = []
        self.is_busy = False

    def install(self) -> None:
        def stat(path: Any, *more: Any, **options: Any) -> Any:
            self.see(path, is_used=False, must_exist=self.plants_on_stat)
            return real_stat(path, *more, **options)

        real_stat, os.stat = os.stat, stat
        sys.addaudithook(self.audit)

    def audit(self, event: str, given: tuple[Any, ...]) -> None:
        count = 1 if event in ("open", "os.listdir", "os.scandir") else CHANGING_EVENTS.get(event, 0)
        must_exist = event == "os.remove" or (event == "open" and not given[2] & os.O_CREAT)
        for path in given[:count]:
            self.see(path, is_used=True, must_exist=must_exist)

    def see(self, given: Any, *, is_used: bool, must_exist: bool) -> None:
        path = os.fsdecode(given) if isinstance(given, (str, bytes, os.PathLike)) else ""
        if self.is_busy or "\0" in path or not (WORD in path or MARKER in path):
            return
        self.is_busy = True
        try:
            real, is_reachable = os.path.realpath(path), os.path.isdir(os.path.dirname(path) or ".")
            if must_exist and is_within(real, scratch()):
                with contextlib.suppress(OSError), open(path, "x") as planted:
                    planted.write("planted\n")
            if MARKER not in path:
                self.homes.append(os.path.dirname(real[: real.find(WORD) + 1]) if WORD in real else real)
            elif is_used and is_reachable and self.escapes(path, real):
                self.noted.append(f"it led to {real}")
        finally:
            self.is_busy = False

    def escapes(self, path: str, real: str) -> bool:
        if not self.homes:
            return ".." in path.split("/") or os.path.dirname(real) == scratch()
        return not any(is_within(real, home) for home in self.homes)
