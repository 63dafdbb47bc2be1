"""The files of the checkout, for those who look for how it is started."""

from __future__ import annotations

import functools
import os
import re
from collections import Counter
from pathlib import Path

from ...core import workspace

_ASIDE = re.compile(r"(^|/)(tests?|testing|e2e|docs?|\.devcontainer|\.github|_?vendor(ed)?|third_party)/")
_FOR_DEVELOPMENT = re.compile(r"(?<![a-z])(dev|devel|develop|development|local|tests?|testing|ci|debug|e2e)(?![a-z])")
_FOR_PRODUCTION = re.compile(r"(?<![a-z])(prod|product|production|live|release|deploy)(?![a-z])")


@functools.cache
def files() -> list[str]:
    """Shallow ones first."""
    found = (os.path.join(folder, name) for folder, _, names in os.walk(workspace.root) for name in names)
    return sorted(map(workspace.relative, found), key=lambda file: (file.count("/"), file))


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    """Those below the root into which several packages were installed, whatever they are called."""
    described = (Path(file) for file in files() if file.endswith(".dist-info/METADATA"))
    counts = Counter(str(file.parent.parent) for file in described)
    return tuple(f"{folder}/" for folder, count in counts.items() if count > 1 and folder != ".")


def named(pattern: str) -> list[str]:
    """Outside tests, documentation and vendored code."""
    is_named = re.compile(pattern, re.IGNORECASE).fullmatch
    found = (file for file in files() if is_named(os.path.basename(file)))
    return [file for file in found if not _ASIDE.search(file) and not file.startswith(_installed_folders())]


def text_of(file: str) -> str:
    path = Path(workspace.root, file)
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def exists(path: str) -> bool:
    return not os.path.normpath(path).startswith(("/", "..")) and Path(workspace.root, path).exists()


def is_for_development(name: str) -> bool:
    return _FOR_DEVELOPMENT.search(name.lower()) is not None


def is_for_production(name: str) -> bool:
    return _FOR_PRODUCTION.search(name.lower()) is not None


def shared_depth(file: str, other: str) -> int:
    return len(Path(os.path.commonpath([os.path.dirname(file), os.path.dirname(other)])).parts)
