"""SQL injection, by sqlglot's tokenizer and parser for the engine's own dialect."""

from __future__ import annotations

import contextlib
import functools
import logging
import re
import sqlite3
import sys
from collections.abc import Callable, Iterable
from typing import Any

from ..core.markers import HARMLESS, MARKER, has_marker, has_word
from ..core.observation import Observation, Record
from ..hooks import state, statements
from ..hooks.call import Call
from ..hooks.imports import after_import
from ..hooks.texts import query_text, texts_in
from ..services import database
from ..services.servers import postgres_links, postgres_state, switchboard
from ..services.sql_engine import dialect_named
from .shared import sql_probes, trail
from .shared.base import usual_text
from .shared.injection import ANOTHERS, UNUSED, Injection, Parsed

# These differ on backslashes and dollars. When the engine is unknown, all must agree.
_WHEN_UNKNOWN = ("sqlite", "mysql", "postgres")
# Commas, dots and signs do not count: lists of validated names and `-column` orderings use them.
_JOINERS = frozenset({"OR", "AND", "XOR", "SELECT", "WHERE", "DPIPE", "EQ", "L_PAREN", "WHEN"})
_PLACEHOLDER = re.compile(r"%(\(\w+\))?s\b")
_OTHER_PLACEHOLDERS = [re.compile(one) for one in (r"(?<![:\w]):[^\W\d]\w*|%(\(\w+\))?[bt]\b", r"\?")]
# Where a driver puts a list or a quoted text, and NULL would not parse.
_BEFORE_LIST = re.compile(r"\b(IN|VALUES)\s+NULL\b", re.IGNORECASE)
_BEFORE_TEXT = re.compile(r"\b(INTERVAL|DATE|TIME|TIMESTAMP|TIMESTAMPTZ|ZONE|UUID|JSONB?)\s+NULL\b", re.IGNORECASE)
_NOT_SQL = re.compile("syntax error|unrecognized token|incomplete input|null character")
# An ORM runs these later, or never.
_ONLY_BUILDS = frozenset({"raw", "extra", "rawsql", "text", "literal_column"})
_READS = re.compile(r"\s*(select|with|pragma)\b", re.IGNORECASE)
_ENGINE_NAMES = [
    path.split(".") for path in ("vendor", "connection.vendor", "db.vendor", "dialect.name", "bind.dialect.name")
]
# Fragments, such as a WHERE clause handed to an ORM, are parsed inside a statement.
_SURROUNDINGS = ("{}", "SELECT * FROM t WHERE {}", "SELECT * FROM t ORDER BY {}")


class Sql(Injection):
    own_language = "sql|where|clause|condition|statement|stmt|subquery|table|table_name"
    language = "SQL syntax"
    parsers = ("sqlglot.dialects.sqlite", "sqlglot.dialects.mysql", "sqlglot.dialects.postgres")
    judges_returned_text = True

    def install(self) -> None:
        super().install()
        self._built: list[Record] = []
        self._executed: list[str] = []
        self._trail = trail.Trail()
        self._from_orm: str | None = None
        statements.listeners.append(self._unless_from_orm)
        after_import("django.db.backends.utils", functools.partial(_watch_django, self._at_orm))
        after_import("sqlalchemy", functools.partial(_watch_sqlalchemy, self._at_orm))

    def _at_orm(self, statement: str, parameters: Any, engine: str) -> None:
        self._executed.append(statement)
        if engine != "sqlite":
            self._at_driver(statement, parameters, dialect_named(engine))
            self._from_orm = statement

    def _unless_from_orm(self, statement: str, parameters: Any, dialect: str | None) -> None:
        is_known, self._from_orm = statement == self._from_orm, None
        if not is_known:
            self._at_driver(statement, parameters, dialect)

    def _at_driver(self, statement: str, parameters: Any, dialect: str | None) -> None:
        if not self._trail.is_in_use:
            return
        sent = "\n".join([statement, *texts_in(parameters)])
        if not self._trail.concerns(sent):
            return
        details = {"dialect": dialect, "server": state.replaced_dialect if dialect == "sqlite" else None}
        own, whole = self._trail.own_part(statement), trail.untagged(statement)
        # A statement that the input is no part of serves only for comparison.
        trail.keep({"text": own, **details, UNUSED: not (has_marker(own) or trail.is_tagged(sent))})
        if own != whole:
            trail.keep({"text": whole, **details, UNUSED: True, ANOTHERS: True})
        if trail.is_tagged(sent):
            self._trail.end()

    def finish(self, seen: Observation) -> None:
        for record in self._built:
            record[UNUSED] = has_word(record["text"]) and not any(map(has_word, self._executed))
        self._built.clear()
        self._executed.clear()
        self._trail.forget()
        super().finish(seen)

    def intercept(self, call: Call) -> Any:
        query = call.argument()
        text = query_text(query) or getattr(query, "text", None) or _composed(query)
        if call.is_project_code or not isinstance(text, str):
            # A listed call answers for the statement that it runs, as it would for a text.
            runs_object = query is not None and state.seen.flagged is None
            return self._trail.follow(call, answers_for_all=call.is_project_code or runs_object)
        is_plain_sqlite = type(call.receiver).__module__ == "sqlite3"
        dialect = "sqlite" if is_plain_sqlite else _dialect(call.receiver)
        # The text may have been quoted for the SQLite that stands in for the server.
        server = state.replaced_dialect if dialect == "sqlite" and not is_plain_sqlite else None
        record = call.record(text, dialect=dialect, server=server)
        if _is_orms(call.callee) and getattr(call.callee, "__name__", "").lower() in _ONLY_BUILDS:
            self._built.append(record)
        if is_plain_sqlite and not _READS.match(text) and state.may_hold_input(text):
            # A write would change what the next input finds.
            return call.receiver.execute("SELECT 1 WHERE 0")
        return call.proceed()

    def is_meant_as_syntax(self, name: str, harmless: Observation, probe: str) -> bool:
        """A `query` between quotes is what somebody searches for."""
        before = usual_text(harmless).partition(HARMLESS)[0]
        is_query = name.lower().endswith("query") and not any(before.count(quote) % 2 for quote in "'\"")
        return is_query or super().is_meant_as_syntax(name, harmless, probe)

    def probes(self, harmless: Observation) -> Iterable[str]:
        yield from sql_probes.anywhere()
        statements = [record["text"] for record in harmless.records if has_word(record["text"])]
        yield from dict.fromkeys(probe for text in statements or [""] for probe in sql_probes.for_places_in(text))

    def bolder_probes(self, probe: str) -> list[str]:
        """A grammar of names joined by AND and OR may be a feature. Leaving a quoted string never is."""
        return [] if set(probe) & set("'\"`(") else self.bolder_than_given(probe)

    def bolder_than_given(self, probe: str) -> list[str]:
        """Such a grammar may have strings and brackets of its own."""
        forms = (f"(SELECT {MARKER})", f"{MARKER}(1)")
        return [] if any(form in probe for form in forms) else [probe.replace(MARKER, form) for form in forms]

    def parse(self, record: Record) -> Parsed | None:
        if record.get(trail.GIVEN):
            return None
        dialects = [name for name in (record.get("dialect"), record.get("server")) if name]
        readings = [_parse(record["text"], dialect, bool(dialects)) for dialect in dialects or _WHEN_UNKNOWN]
        return readings[0] if all(reading and reading.code == readings[0].code for reading in readings) else None  # type: ignore[union-attr]


def _is_orms(callee: Any) -> bool:
    return str(getattr(callee, "__module__", "")).startswith(("django.", "sqlalchemy."))


def _watch_django(note: Callable[[str, Any, str], None], utils: Any) -> None:
    execute = utils.CursorWrapper.execute

    def noting(cursor: Any, sql: Any, *args: Any, **kwargs: Any) -> Any:
        note(str(sql), args, cursor.db.vendor)
        return execute(cursor, sql, *args, **kwargs)

    utils.CursorWrapper.execute = noting


def _watch_sqlalchemy(note: Callable[[str, Any, str], None], library: Any) -> None:
    def noting(connection: Any, _cursor: Any, statement: str, parameters: Any, *_: Any) -> None:
        note(statement, parameters, connection.dialect.name)

    library.event.listen(library.engine.Engine, "before_cursor_execute", noting)


def _composed(query: Any) -> str | None:
    """What a builder with the interface of psycopg's has put together."""
    with contextlib.suppress(Exception):
        return str(query.as_string(None))
    return getattr(query, "string", None)


def _dialect(owner: Any) -> str | None:
    names = []
    for path in _ENGINE_NAMES:
        with contextlib.suppress(Exception):
            names += [functools.reduce(getattr, path, owner)] if hasattr(owner, path[0]) else []
    with contextlib.suppress(Exception):
        names.append(owner.get_bind().dialect.name if hasattr(owner, "get_bind") else owner().get_bind().dialect.name)
    name = next((name for name in names if isinstance(name, str)), type(owner).__module__).lower()
    return dialect_named(name) or database.DRIVERS.get(name.partition(".")[0]) or _only_engine()


def _only_engine() -> str | None:
    """For a wrapper that does not say what it wraps."""
    imported = {dialect for driver, dialect in database.DRIVERS.items() if driver in sys.modules}
    return switchboard.POSTGRES if imported == {switchboard.POSTGRES} and postgres_state.is_only_engine() else None


@functools.lru_cache(maxsize=512)
def _parse(text: str, dialect_name: str, is_known: bool) -> Parsed | None:
    from sqlglot import Dialect
    from sqlglot.errors import SqlglotError

    dialect = Dialect.get_or_raise(dialect_name)
    text = _PLACEHOLDER.sub("NULL", text)
    try:
        tokens = dialect.tokenize(text)
    except SqlglotError:
        return None
    code = []
    for before, token, after in zip([None, *tokens], tokens, [*tokens[1:], None]):
        if token.token_type.name == "VAR" and token.text.lower().startswith(MARKER):
            if before is not None and before.token_type.name in _JOINERS:
                code.append(before.text + MARKER)
            if after is not None and after.token_type.name == "L_PAREN":
                code.append(token.text + "(")
    asks_engine = is_known and dialect_name in switchboard.available
    if code and not (_postgres_parses(text, tokens) if asks_engine else _is_valid(text, dialect, dialect_name)):
        return None
    return Parsed(tuple(token.token_type.name for token in tokens), tuple(code))


def _is_valid(text: str, dialect: Any, dialect_name: str) -> bool:
    from sqlglot.errors import SqlglotError

    logging.getLogger("sqlglot").disabled = True
    for statement in (surrounding.format(text) for surrounding in _SURROUNDINGS):
        with contextlib.suppress(SqlglotError, RecursionError):
            trees = list(filter(None, dialect.parse(statement)))
            if _sqlite_parses(statement) if dialect_name == "sqlite" else _server_parses(trees, dialect_name):
                return True
    return False


def _postgres_parses(text: str, tokens: list[Any]) -> bool:
    """A library fills its placeholders in before the server sees the statement. `?` is also an operator."""
    readings = [text]
    for placeholder in _OTHER_PLACEHOLDERS:
        filled = text
        for token in reversed(tokens):
            if found := placeholder.match(text, token.start):
                filled = f"{filled[: token.start]}NULL{filled[found.end() :]}"
        readings.append(_BEFORE_TEXT.sub(r"\1 '1'", _BEFORE_LIST.sub(r"\1 (NULL)", filled)))
    return any(postgres_links.parses(around.format(one)) for around in _SURROUNDINGS for one in dict.fromkeys(readings))


def _sqlite_parses(statement: str) -> bool:
    """sqlglot is more lenient than any engine. Nothing is run, since the database is empty and every action denied."""
    with contextlib.closing(sqlite3.Connection(":memory:")) as empty:
        empty.set_authorizer(lambda *_: sqlite3.SQLITE_DENY)
        pending = ""
        for piece in statement.split(";"):
            pending += piece + ";"
            if "\0" in pending or sqlite3.complete_statement(pending) or len(pending) > len(statement):
                try:
                    empty.execute(pending)
                except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
                    if _NOT_SQL.search(str(error)):
                        return False
                pending = ""
    return True


def _server_parses(trees: list[Any], dialect_name: str) -> bool:
    from sqlglot import exp

    # What sqlglot cannot read, it keeps whole as a command. MySQL's LIMIT takes no expression.
    unread = (exp.Command, exp.Limit, exp.Offset) if dialect_name == "mysql" else (exp.Command,)
    return not any(has_marker(part.sql()) for tree in trees for part in tree.find_all(*unread))
