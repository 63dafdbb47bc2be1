"""Which versions of which packages the target runs on."""

from __future__ import annotations

import importlib.metadata
import sys


def imported() -> dict[str, str]:
    """Of the installed packages that the target's process has imported."""
    names = {name.partition(".")[0].lower() for name in sys.modules}
    versions: dict[str, str] = {}
    for package in importlib.metadata.distributions():
        listed = (package.read_text("RECORD") or package.read_text("top_level.txt") or "").lower().splitlines()
        if not names.isdisjoint(line.partition("/")[0].partition(".")[0] for line in listed):
            versions.setdefault(package.metadata["Name"], package.version)
    return versions
