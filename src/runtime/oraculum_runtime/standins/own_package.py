"""Gives the project the metadata that installing it would have, since code often asks for its own version."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from .. import workspace

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_NAME = re.compile(r"""^\s*name\s*=\s*["']?(\w[\w.-]*)""", re.MULTILINE)
_VERSION = re.compile(r"""^\s*version\s*=\s*["']?(\d[\w.]*)""", re.MULTILINE)


def install() -> None:
    manifests = (path for name in _MANIFESTS if (path := Path(workspace.root, name)).is_file())
    for text in (path.read_text(errors="replace") for path in manifests):
        if name := _NAME.search(text):
            version = stated[1] if (stated := _VERSION.search(text)) else "0"
            site = Path(workspace.scratch, "tmp", "own-metadata")
            folder = site / f"{re.sub(r'[-.]', '_', name[1])}-{version}.dist-info"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name[1]}\nVersion: {version}\n")
            sys.path.append(str(site))
            return
