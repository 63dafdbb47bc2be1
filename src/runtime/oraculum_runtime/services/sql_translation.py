"""Rewrites PostgreSQL's and MySQL's statements for SQLite, which would otherwise accept what they refuse."""

from __future__ import annotations

import contextlib
import functools
import itertools
import logging
import re
from typing import Any

from ..core.markers import MARKER

MAKES_OR_FILLS = re.compile(r"^\s*(CREATE TABLE|INSERT INTO)", re.IGNORECASE | re.MULTILINE)
# A function of ours, which raises if its argument is text that the server could not convert.
CONVERTIBLE = "oraculum_convertible"
# The constraints that stand for a column's type and its length, by which errors are told apart.
FITS_TYPE, FITS_LENGTH = "oraculum_type", "oraculum_length"
# Statements about the transaction, which are ours to carry out. The group that matches names the action.
CONTROL = re.compile(
    r"""(?: (?P<begin> BEGIN (\s+(WORK|TRANSACTION|ISOLATION|READ|DEFERRABLE)\b.*)? | START\s+TRANSACTION\b.* )
    | (?P<commit> (COMMIT|END) (\s+(WORK|TRANSACTION))? (\s+AND(\s+NO)?\s+CHAIN)? )
    | (?P<rollback> (ROLLBACK|ABORT) (\s+(WORK|TRANSACTION))? (\s+AND(\s+NO)?\s+CHAIN)? )
    | SAVEPOINT \s+ ["`]? (?P<save>\w+) ["`]?
    | RELEASE (\s+SAVEPOINT)? \s+ ["`]? (?P<release>\w+) ["`]?
    | ROLLBACK (\s+(WORK|TRANSACTION))? \s+TO (\s+SAVEPOINT)? \s+ ["`]? (?P<roll_back_to>\w+) ["`]?
    | SET \s+ (SESSION\s+|@@(SESSION\.)?)? AUTOCOMMIT \s*=\s* (?P<autocommit>\w+)
    | (?P<mode> SET\s+TRANSACTION\b.* )
    | (?P<two_phase> (XA|PREPARE\s+TRANSACTION|(COMMIT|ROLLBACK)\s+PREPARED)\b.* ) )""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_MAY_CONTROL = re.compile(
    r"\b(BEGIN|TRANSACTION|COMMIT|END|ROLLBACK|ABORT|SAVEPOINT|RELEASE|AUTOCOMMIT|XA)\b", re.IGNORECASE
)

# By name, whether every column so named holds something other than text.
_is_typed: dict[str, bool] = {}


@functools.lru_cache(maxsize=256)
def translated(text: str, dialect: str) -> list[str]:
    """Statements that match CONTROL stay as they are. Nothing is given for a query that cannot be read."""
    parts = _split(text, dialect) if _MAY_CONTROL.search(text) else []
    if not any(map(CONTROL.fullmatch, parts)):
        return _rewritten(text, dialect)
    each = [[part] if CONTROL.fullmatch(part) else _rewritten(part, dialect) for part in parts]
    return [one for some in each for one in some] if all(each) or MAKES_OR_FILLS.search(text) else []


def _split(text: str, dialect: str) -> list[str]:
    import sqlglot

    try:
        tokens = sqlglot.tokenize(text, read=dialect)
    except sqlglot.errors.SqlglotError:
        return []
    runs = itertools.groupby(tokens, lambda token: token.token_type == sqlglot.TokenType.SEMICOLON)
    statements = [list(run) for is_end, run in runs if not is_end]
    return [text[run[0].start : run[-1].end + 1] for run in statements]


def _rewritten(text: str, dialect: str) -> list[str]:
    import sqlglot

    logging.getLogger("sqlglot").disabled = True
    statements = []
    with contextlib.suppress(sqlglot.errors.SqlglotError, RecursionError):
        level = sqlglot.ErrorLevel.IGNORE if MAKES_OR_FILLS.search(text) and text.count(";") > 1 else None
        for tree in filter(None, sqlglot.parse(text, read=dialect, error_level=level)):
            with contextlib.suppress(Exception):
                is_table = isinstance(tree, sqlglot.exp.Create) and tree.kind == "TABLE"
                statements.append(_as_table(tree) if is_table else _with_conversions(tree, dialect).sql("sqlite"))
    return statements


def _holds_text(kind: Any) -> bool:
    from sqlglot import exp

    return kind.this in exp.DataType.TEXT_TYPES or bool(re.search("TEXT|JSON|BLOB|BYTEA|BINARY", kind.sql()))


def _with_conversions(tree: Any, dialect: str) -> Any:
    """PostgreSQL raises where text is cast to another type, or compared with a column of one. MySQL does not."""
    from sqlglot import exp

    if dialect != "postgres":
        return tree
    converted = [cast.this for cast in tree.find_all(exp.Cast) if not _holds_text(cast.to)]
    for test in tree.find_all(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE):
        if isinstance(test.left, exp.Column) and _is_typed.get(test.left.name):
            converted += [test.right] if isinstance(test.right, (exp.Placeholder, exp.Literal)) else []
    for test in tree.find_all(exp.Between, exp.In):
        if isinstance(test.this, exp.Column) and _is_typed.get(test.this.name):
            converted += [one for one in test.iter_expressions() if isinstance(one, (exp.Placeholder, exp.Literal))]
    for value in converted:
        value.replace(exp.Anonymous(this=CONVERTIBLE, expressions=[value.copy()]))
    return tree


def _as_table(tree: Any) -> str:
    """SQLite takes any text in any column. The server would not, and stored input must not get further here."""
    from sqlglot import exp

    checks = [check.this for check in tree.find_all(exp.CheckColumnConstraint)]
    referring = {name.name for key in tree.find_all(exp.ForeignKey) for name in key.expressions}
    columns = []
    for column in tree.find_all(exp.ColumnDef):
        name, kind, written = f'"{column.name}"', column.args["kind"], column.sql().upper()
        _is_typed[column.name] = _is_typed.get(column.name, True) and not _holds_text(kind)
        if re.search("SERIAL|AUTO_?INCREMENT|IDENTITY", written):
            columns.append(f"{name} INTEGER PRIMARY KEY")
            continue
        # Input that must equal a row of another table is not the outsider's own text.
        if not _holds_text(kind) or column.name in referring or column.find(exp.Reference):
            affinity = "TEXT" if _holds_text(kind) else re.sub(r"[^A-Z]", "", kind.this.name)
            rest = f"{affinity} CONSTRAINT {FITS_TYPE} CHECK (instr(lower({name}), '{MARKER}') = 0)"
        else:
            length = kind.expressions[0].name if kind.expressions else ""
            rest = "TEXT" + f" CONSTRAINT {FITS_LENGTH} CHECK (length({name}) <= {length})" * length.isdecimal()
        default = column.find(exp.DefaultColumnConstraint)
        is_unique = column.find(exp.UniqueColumnConstraint, exp.PrimaryKeyColumnConstraint)
        columns.append(f"{name} {rest}{' UNIQUE' * bool(is_unique)}")
        columns[-1] += f" DEFAULT ({default.this.sql('sqlite')})" if default else ""
        is_required = any(not one.args.get("allow_null") for one in column.find_all(exp.NotNullColumnConstraint))
        columns[-1] += " NOT NULL" * is_required
    table = next(tree.find_all(exp.Table))
    return f'CREATE TABLE IF NOT EXISTS "{table.name}" ({", ".join([*columns, *map(_as_check, checks)])})'


def _as_check(test: Any) -> str:
    """A check that calls a function which SQLite may lack refuses all input instead."""
    from sqlglot import exp

    known = (exp.Length, exp.Lower, exp.Upper, exp.RegexpLike, exp.And, exp.Or)
    if all(isinstance(call, known) for call in test.find_all(exp.Func)):
        return f"CONSTRAINT own CHECK ({test.sql('sqlite')})"
    refusals = [f"instr(lower(\"{column.name}\"), '{MARKER}') = 0" for column in test.find_all(exp.Column)]
    return f"CONSTRAINT own CHECK ({' AND '.join(refusals) or 1})"
