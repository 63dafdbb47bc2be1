"""Keeps the files that a start's commands made, such as a migrated database, so that the next start need not."""

from __future__ import annotations

import marshal
import os
from pathlib import Path

from ...core import workspace
from ...services import django_database

# In scratch. The parent keeps it between starts, and never looks inside.
_ARCHIVE = "work/saved-files"
_MAX_BYTES = 200 << 20

Listing = dict[str, tuple[int, int]]

has_django_tables = False


def listing() -> Listing:
    found = {}
    for folder, folders, names in os.walk(workspace.scratch):
        for path in (os.path.join(folder, name) for name in (*folders, *names)):
            status = os.lstat(path)
            found[path[len(workspace.scratch) + 1 :]] = (
                (0, 0) if os.path.isdir(path) else (status.st_size, status.st_mtime_ns)
            )
    return {path: stamp for path, stamp in found.items() if not path.startswith("work/")}


def save(before: Listing, notes: list[str]) -> None:
    now = listing()
    changed = [path for path in sorted(now) if now[path] != before.get(path)]
    archive = Path(workspace.scratch, _ARCHIVE)
    if sum(now[path][0] for path in changed) > _MAX_BYTES:
        archive.unlink(missing_ok=True)
        return
    contents = [(path, _content(Path(workspace.scratch, path))) for path in changed]
    removed = sorted(before.keys() - now.keys(), reverse=True)
    archive.write_bytes(marshal.dumps((workspace.scratch, contents, removed, notes, django_database.is_migrated)))


def _content(path: Path) -> bytes | str | None:
    """A file's bytes, a link's target, or None for a folder."""
    return (
        os.readlink(path)
        if path.is_symlink()
        else None
        if path.is_dir()
        else path.read_bytes()
        if path.is_file()
        else b""
    )


def restore() -> list[str] | None:
    """Gives the notes that were saved with the files. None if there are none to restore."""
    global has_django_tables
    archive = Path(workspace.scratch, _ARCHIVE)
    if not archive.exists():
        return None
    scratch, contents, removed, notes, has_tables = marshal.loads(archive.read_bytes())
    archive.unlink()
    # Files may name the scratch folder that they were made in. A name of the same length can replace it in any file.
    if len(os.fsencode(scratch)) != len(os.fsencode(workspace.scratch)):
        return None
    for path in (Path(workspace.scratch, name) for name in removed):
        (path.rmdir if path.is_dir() and not path.is_symlink() else path.unlink)()
    for name, content in contents:
        path = Path(workspace.scratch, name)
        if content is None:
            path.mkdir(exist_ok=True)
        elif isinstance(content, str):
            path.unlink(missing_ok=True)
            path.symlink_to(content.replace(scratch, workspace.scratch))
        else:
            path.write_bytes(content.replace(os.fsencode(scratch), os.fsencode(workspace.scratch)))
    has_django_tables = has_tables
    return list(notes)
