"""Names in the runtime's own statements, which SQLite and PostgreSQL read alike."""

from __future__ import annotations


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
