"""Gives an empty database the tables of the project's own SQL scripts, which an operator would have run with psql."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator
from pathlib import Path

from ...core import workspace
from ...hooks import state
from .. import files, sql_engine
from . import postgres_catalog, postgres_links
from .postgres_links import KEEPER, link
from .postgres_wire import PostgresError

_NOT_A_SCHEMA = re.compile(sql_engine.NOT_A_SCHEMA.pattern, re.IGNORECASE)
# As a whole word of a path, which a digit, an underscore or a change of case also ends.
_OTHER_ENGINE = re.compile(
    r"((?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:mysql|mariadb|sqlite|mssql|oracle)((?![A-Za-z])|(?=[A-Z][a-z]))"
)
_MAKES_OR_FILLS = re.compile(r"^\s*(CREATE|ALTER|INSERT|COPY)\s", re.IGNORECASE | re.MULTILINE)
_MAKES_TABLES = re.compile(r"\bCREATE\s+(UNLOGGED\s+)?TABLE\b", re.IGNORECASE)
_HAS_MODELS = re.compile(r"(?<!Base)Model\b|[Mm]igrat|[Mm]eta[Dd]ata|[Dd]eclarative|Table\(|Entity\b|django\.")
_QUERIES_TABLE = re.compile(r"\b(SELECT\b.*\bFROM|INSERT\s+INTO|DELETE\s+FROM)\s+(?!pg_)[a-z_]", re.IGNORECASE)
_TOKEN = re.compile(
    r"""(?P<skipped>--[^\n]*|/\*.*?\*/|^[ \t]*\\[^\n]*)
    |\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)
    |\bBEGIN\s+ATOMIC\b.*?;\s*END\b|\w+|.""",
    re.VERBOSE | re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_COPIES = re.compile(r"COPY\b.*\bFROM\s+stdin\b", re.IGNORECASE | re.DOTALL)
_COPIED = re.compile(r"[^\n]*\n(.*?)(?:^\\\.[ \t]*$|\Z)", re.DOTALL | re.MULTILINE)
# Any role and database is there when it is named, and all is the application's own.
_ADMINISTERS = re.compile(
    r"(CREATE|ALTER|DROP)\s+(DATABASE|ROLE|USER)\b|GRANT|REVOKE|ALTER\s+DEFAULT|ALTER\b.*\bOWNER\s+TO\b|COMMENT\s+ON",
    re.IGNORECASE | re.DOTALL,
)
_SETS_PRIVILEGES = re.compile(
    r"(^|;|\bBEGIN\b|\bTHEN\b)[ \t]*"
    r"((GRANT|REVOKE|ALTER\s+DEFAULT)\s[^;]{0,2000}?\b(TO|FROM)|ALTER\s[^;]{0,2000}?\bOWNER\s+TO)\b",
    re.IGNORECASE | re.MULTILINE,
)
_MAX_SCRIPT_BYTES = 20_000_000
_OWNER = "SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = current_database()"

# Whether an empty database is filled as soon as it is opened. While an application starts, it may fill it itself.
is_due = True
# Django's migrations make its tables.
is_wanted = True
assumptions: list[str] = []


def fill_if_empty(database: str) -> None:
    if not is_wanted or not (scripts() or _for_other_engines()) or postgres_catalog.has_tables(link(KEEPER, database)):
        return
    ((owner,),) = link(KEEPER, database).rows(_OWNER)
    notes = []
    if scripts():
        notes.append(f"the database is as {', '.join(scripts())} {'make' if len(scripts()) > 1 else 'makes'} it")
    if others := _for_other_engines():
        notes.append(f"these scripts were not run, since their paths name another database: {', '.join(others)}")
    for name, script in scripts().items():
        failures = []
        # Each in a session of its own, since a dump changes its session's settings.
        with contextlib.closing(postgres_links.connect(str(owner), database)) as connection:
            for statement, copied in statements_of(script):
                try:
                    connection.run("" if _ADMINISTERS.match(statement) else statement, copied)
                except PostgresError as error:
                    failures.append(str(error))
        if failures:
            notes.append(f"{len(failures)} of the statements in {name} failed, the first with: {failures[0]}")
    for note in notes:
        state.seen.assume(note)
    assumptions.extend(note for note in notes if note not in assumptions)


@functools.cache
def has_no_schema() -> bool:
    """Whether the project queries tables that nothing in it could make. A stand-in takes those for empty."""
    with files.unobserved():
        # Scripts are few, and the likeliest to settle it.
        paths = (path for ending in ("sql", "py", "sh", "toml") for path in Path(workspace.root).rglob(f"*.{ending}"))
        is_queried = False
        for path in (path for path in paths if path.is_file()):
            text = path.read_text(errors="replace")
            if _MAKES_TABLES.search(text) or _HAS_MODELS.search(text):
                return False
            is_queried = is_queried or bool(_QUERIES_TABLE.search(text))
    return is_queried


@functools.cache
def scripts() -> dict[str, str]:
    """By name, in order. One that only fills tables comes after those that make them."""
    found = {}
    with files.unobserved():
        for name, path in _paths().items():
            if not _OTHER_ENGINE.search(name):
                if path.stat().st_size > _MAX_SCRIPT_BYTES:
                    assumptions.append(f"{name} has more than {_MAX_SCRIPT_BYTES // 10**6} MB, and was not run")
                elif _MAKES_OR_FILLS.search(script := path.read_text(encoding="utf-8-sig", errors="replace")):
                    found[name] = script
    if not any(map(_MAKES_TABLES.search, found.values())):
        return {}
    return dict(sorted(found.items(), key=lambda pair: not re.search(r"\b(CREATE|ALTER)\s", pair[1], re.IGNORECASE)))


@functools.cache
def unenforced_privileges() -> str | None:
    """An assumption. It holds whatever made the tables, and for a script that only grants, which is never run."""
    names = []
    with files.unobserved():
        for name, path in _paths().items():
            if not _OTHER_ENGINE.search(name) and path.stat().st_size <= _MAX_SCRIPT_BYTES:
                names += [name] * bool(_SETS_PRIVILEGES.search(path.read_text(encoding="utf-8-sig", errors="replace")))
    if not names:
        return None
    return f"the privileges and owners in {', '.join(names)} are not enforced, so production may refuse what ran here"


def _for_other_engines() -> list[str]:
    return [name for name in _paths() if _OTHER_ENGINE.search(name)]


@functools.cache
def _paths() -> dict[str, Path]:
    with files.unobserved():
        paths = sorted(Path(workspace.root).rglob("*.sql"), key=lambda path: _in_natural_order(str(path)))
        named = {workspace.relative(str(path)): path for path in paths if path.is_file()}
    return {name: path for name, path in named.items() if not _NOT_A_SCHEMA.search(name)}


def _in_natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def statements_of(script: str) -> Iterator[tuple[str, list[bytes]]]:
    """Each with the data that it copies. Comments and psql's own commands are left out."""
    at, depth, parts = 0, 0, list[str]()
    script += "\n;"
    while token := _TOKEN.match(script, at):
        at = token.end()
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token[0] != ";" or (depth > 0 and at < len(script)):
            parts.append(" " if token["skipped"] else token[0])
            continue
        statement, depth, parts = "".join(parts).strip(), 0, []
        if _COPIES.match(statement) and (copied := _COPIED.match(script, at)):
            at = copied.end()
            yield statement, [copied[1].encode()]
        elif statement:
            yield statement, []
