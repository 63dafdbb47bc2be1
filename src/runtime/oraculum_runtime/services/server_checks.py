"""What a real database server may check, and its stand-in cannot. Input that passes such a point proves nothing."""

from __future__ import annotations

import functools
import re
from pathlib import Path

from ..core import workspace
from ..core.markers import has_marker
from ..hooks import state
from . import files

_NAME = r"""(?:\w+\.)?[\\"`]*(\w+)"""
_ADDS_A_CHECK = re.compile(
    rf"ALTER\s+TABLE(?:\s+IF\s+EXISTS)?(?:\s+ONLY)?\s+{_NAME}[^;]{{0,300}}?\b"
    r"(?:(?:CHECK|TYPE|MODIFY|ENUM)\b|FOREIGN\s+KEY\s*\((?!\W?\w*id\W))"
    rf"|CREATE\s[^;]{{0,30}}?\b(?:TRIGGER|POLICY|RULE)\b[^;]{{0,300}}?\b(?:ON(?!\s+(?:INSERT|UPDATE)\b)|TO)\s+{_NAME}"
    rf"|PARTITION\s+OF\s+{_NAME}"
    rf"|create_check_constraint\([^,]+,\s*['\"](\w+)",
    re.IGNORECASE,
)
_WRITES = re.compile(rf"\s*(?:INSERT\s+INTO|UPDATE)\s+{_NAME}", re.IGNORECASE)
_MAX_FILE_BYTES = 1_000_000


@functools.cache
def schema_texts() -> list[str]:
    """Scripts and migrations, whether or not the stand-in could apply them."""
    with files.unobserved():
        paths = (path for ending in ("sql", "py", "js") for path in Path(workspace.root).rglob(f"*.{ending}"))
        chosen = (
            path
            for path in paths
            if path.suffix == ".sql" or re.search("migrat|alembic|schema|init", workspace.relative(str(path)))
        )
        return [
            path.read_text(errors="replace")
            for path in chosen
            if path.is_file() and path.stat().st_size < _MAX_FILE_BYTES
        ]


@functools.cache
def _checked_tables() -> set[str]:
    return {"".join(names).lower() for text in schema_texts() for names in _ADDS_A_CHECK.findall(text)}


def note_statement(statement: str, values: object) -> None:
    written, sent = _WRITES.match(statement), f"{statement} {values}"
    if written and has_marker(sent) and written[1].lower() in _checked_tables():
        state.note_unfaithful(
            sent, f"the input was first written to {written[1]}, which lacks its triggers and added constraints here"
        )


def note_document(document: object) -> None:
    if has_marker(sent := str(document)) and any("$jsonSchema" in text for text in schema_texts()):
        state.note_unfaithful(sent, "the input was first written to MongoDB, whose stand-in has no validators")
