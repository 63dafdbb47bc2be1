"""Keeps the files that a start's commands made, such as a migrated database, so that the next start need not."""

from __future__ import annotations

import json
import marshal
import os
from dataclasses import replace
from pathlib import Path

from ...core import workspace
from ...services import django_database
from ...services.servers import postgres_scripts, redis_state, switchboard
from .commands import FILE_COMMANDS
from .launch import WRITE, Launch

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


def save(launch: Launch, before: Listing, notes: list[str]) -> None:
    now = listing()
    changed = [path for path in sorted(now) if now[path] != before.get(path)]
    archive = Path(workspace.scratch, _ARCHIVE)
    is_too_large = sum(now[path][0] for path in changed) > _MAX_BYTES
    if is_too_large:
        notes.append(f"the start's commands left more than {_MAX_BYTES >> 20} MB of files, so each start runs them")
    keys = redis_state.snapshot()
    if redis_state.failure:
        notes.append(f"{redis_state.failure}, so each start runs its commands")
    if is_too_large or redis_state.failure or not _with_databases("save"):
        archive.unlink(missing_ok=True)
        return
    contents = [(path, _content(Path(workspace.scratch, path))) for path in changed]
    removed = sorted(before.keys() - now.keys(), reverse=True)
    made_by = (workspace.scratch, _identity(launch), _programs(launch))
    archive.write_bytes(marshal.dumps((made_by, contents, removed, keys, notes, django_database.is_migrated)))


def _with_databases(command: str) -> bool:
    """oraculum keeps PostgreSQL's files beside the archive. Without them, the commands are run again."""
    try:
        return switchboard.POSTGRES not in switchboard.available or bool(switchboard.ask(command))
    except switchboard.ServerError as error:
        note = f"the cache could not {command} PostgreSQL's content ({error}), so the start's commands are run again"
        postgres_scripts.assumptions.append(note)
        return False


def _identity(launch: Launch) -> str:
    return json.dumps(replace(launch, warm_paths=[]).to_json(), sort_keys=True)


def _programs(launch: Launch) -> list[str]:
    return [str(command.words) for command in launch.prepare if command.words[0] not in (*FILE_COMMANDS, WRITE)]


def is_migrated_database(name: str, content: bytes | str | None) -> bool:
    is_database = (
        isinstance(content, bytes) and content.startswith(b"SQLite format") and b"django_migrations" in content
    )
    return is_database or name == django_database.SKIPPED_FILE


def _content(path: Path) -> bytes | str | None:
    """A file's bytes, a link's target, or None for a folder."""
    if path.is_symlink():
        return os.readlink(path)
    return None if path.is_dir() else path.read_bytes() if path.is_file() else b""


def restore(launch: Launch) -> list[str] | None:
    """Gives the notes that were saved with the files, or None if the commands have still to be run.

    Of another launch's files only Django's database is taken, since migrating can take minutes.
    """
    global has_django_tables
    archive = Path(workspace.scratch, _ARCHIVE)
    if not archive.exists():
        return None
    (scratch, identity, programs), contents, removed, keys, notes, has_tables = marshal.loads(archive.read_bytes())
    archive.unlink()
    # Files may name the scratch folder that they were made in. A name of the same length can replace it in any file.
    if len(os.fsencode(scratch)) != len(os.fsencode(workspace.scratch)):
        return None
    if identity != _identity(launch):
        # A command that this launch does not run may have left rows.
        is_usable = set(programs) <= set(_programs(launch)) and has_tables and _with_databases("recall")
        for name, content in contents if is_usable else ():
            if is_migrated_database(name, content) and Path(workspace.scratch, name).parent.is_dir():
                Path(workspace.scratch, name).write_bytes(content)
        return None
    if not _with_databases("recall"):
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
    redis_state.recall(keys)
    has_django_tables = has_tables
    return list(notes)
