"""Makes the checkout's own packages look installed: on the module path, with their metadata and entry points."""

from __future__ import annotations

import importlib.metadata
import re
import sys
from pathlib import Path
from typing import Any

from ..core import workspace

_VERSION = re.compile(r"""^(?:__version__|VERSION)\s*(?::\s*str\s*)?=\s*["'](\d[\w.]*)""", re.MULTILINE)
_UNKNOWN_VERSION = "0.0.0"


def install(members: list[dict[str, Any]]) -> dict[str, str]:
    """Gives their console scripts."""
    site = Path(workspace.scratch, "tmp", "own-metadata")
    folders = [str(Path(workspace.root, folder)) for member in members for folder in member["module_folders"]]
    scripts: dict[str, str] = {}
    for member in members:
        version = member["version"] or _version_in_code(member) or _UNKNOWN_VERSION
        metadata = site / f"{member['name'].replace('-', '_')}-{version}.dist-info"
        metadata.mkdir(parents=True, exist_ok=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {member['name']}\nVersion: {version}\n")
        (metadata / "entry_points.txt").write_text(_merged_sections(member["entry_points"]))
        points = importlib.metadata.PathDistribution(metadata).entry_points
        scripts.update({point.name: point.value for point in points if point.group == "console_scripts"})
        if member["version_file"]:
            _write_version_file(Path(workspace.root, member["version_file"]), version)
    # After Python's own library, and before every installed package.
    at = next((at for at, folder in enumerate(sys.path) if folder.endswith("lib-dynload")), 0) + 1
    sys.path[at:at] = dict.fromkeys([*folders, str(site)] if members else ())
    return scripts


def _merged_sections(text: str) -> str:
    sections: dict[str, dict[str, str]] = {}
    lines: dict[str, str] = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            lines = sections.setdefault(line, {})
        elif "=" in line:
            lines[line.partition("=")[0].strip()] = line
    return "".join(f"{line}\n" for heading, lines in sections.items() for line in (heading, *lines.values()))


def _version_in_code(member: dict[str, Any]) -> str | None:
    packages = [Path(workspace.root, folder, member["name"].replace("-", "_")) for folder in member["module_folders"]]
    paths = (
        package / f"{name}.py" for package in packages for name in ("__init__", "__about__", "version", "_version")
    )
    found = (_VERSION.search(path.read_text(errors="replace")) for path in paths if path.is_file())
    return next((one[1] for one in found if one), None)


def _write_version_file(path: Path, version: str) -> None:
    if path.parent.is_dir() and not path.exists():
        numbers = tuple(map(int, re.findall(r"\d+", version)))
        code = f"__version__ = version = {version!r}\n__version_tuple__ = version_tuple = {numbers}\n"
        path.write_text(code if path.suffix == ".py" else version)
