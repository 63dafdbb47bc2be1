"""Reads a PostgreSQL database's tables from its catalog, in one query."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ..sql_names import quoted
from . import schema
from .schema import Column, Link, Table

_QUERY = r"""
WITH RECURSIVE domains AS (
    SELECT oid, typbasetype AS base, typtypmod AS size, typnotnull AS required FROM pg_type WHERE typtype = 'd'
    UNION ALL
    SELECT d.oid, t.typbasetype, greatest(d.size, t.typtypmod), d.required OR t.typnotnull
    FROM domains d JOIN pg_type t ON t.oid = d.base AND t.typtype = 'd'
)
SELECT json_build_object(
    'id', c.oid, 'schema', n.nspname, 'name', c.relname, 'is_view', c.relkind IN ('v', 'm'),
    'columns', (
        SELECT json_agg(json_build_object(
            'number', a.attnum, 'name', a.attname, 'type', t.typname, 'category', t.typcategory,
            'size', greatest(a.atttypmod, d.size), 'is_required', a.attnotnull OR d.required,
            'has_default', a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL,
            'is_generated', a.attgenerated <> '',
            'labels', CASE WHEN t.typtype = 'e' THEN (
                SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid
            ) END,
            'sequence', CASE WHEN t.typname IN ('int2', 'int4', 'int8') THEN coalesce(
                CASE WHEN a.attidentity <> '' THEN pg_get_serial_sequence(c.oid::regclass::text, a.attname) END,
                (SELECT replace(substring(pg_get_expr(adbin, adrelid) FROM '^nextval\(''(.*)''::regclass\)$'),
                    '''''', '''') FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum),
                -- One that an ORM asks by itself is tied to its column only by its name.
                (SELECT s.oid::regclass::text FROM pg_class s WHERE s.relkind = 'S' AND s.relnamespace = n.oid
                    AND s.relname = (c.relname || '_' || a.attname || '_seq')::name)
            ) END
        ) ORDER BY a.attnum)
        FROM pg_attribute a
        LEFT JOIN (SELECT * FROM domains WHERE base NOT IN (SELECT oid FROM domains)) d ON d.oid = a.atttypid
        JOIN pg_type t ON t.oid = coalesce(d.base, a.atttypid)
        WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    ),
    'unique', (
        SELECT json_agg(json_build_object(
            'is_key', indisprimary, 'columns', (indkey::int2[])[0:indnkeyatts - 1]
        ) ORDER BY indexrelid)
        FROM pg_index WHERE indrelid = c.oid AND indisunique AND indpred IS NULL AND indexprs IS NULL
    ),
    'constraints', (
        SELECT json_agg(json_build_object(
            'columns', conkey, 'parent', confrelid, 'parent_columns', confkey,
            'check', CASE WHEN contype = 'c' THEN pg_get_constraintdef(oid) END
        ) ORDER BY oid)
        FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('f', 'c')
    )
)::text
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm') AND NOT c.relispartition
    AND n.nspname !~ '^(pg_|oraculum_state$|information_schema$)'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
ORDER BY c.oid
"""
_BY_TYPE = {
    **dict.fromkeys(("int2", "int4", "int8"), schema.INTEGER),
    **dict.fromkeys(("timestamp", "timestamptz"), schema.TIMESTAMP),
    **dict.fromkeys(("time", "timetz"), schema.TIME),
    **dict.fromkeys(("json", "jsonb"), schema.JSON),
    "date": schema.DATE,
    "uuid": schema.UUID,
    "bytea": schema.BYTES,
}
# By `pg_type.typcategory`.
_BY_CATEGORY = {
    "A": schema.ARRAY,
    "B": schema.BOOLEAN,
    "E": schema.TEXT,
    "N": schema.NUMBER,
    "R": "range",
    "S": schema.TEXT,
    "T": schema.INTERVAL,
}
# How PostgreSQL prints `CHECK (column IN ('a', 'b'))`.
_CHOICES = re.compile(r"""CHECK \(+"?\w+"?(\)::text)? = ANY \(+ARRAY\[(.*)\][\w:\[\]) ]*""")
# The `typmod` of a string counts its header too.
_HEADER_BYTES = 4


class Catalog(NamedTuple):
    tables: dict[str, Table]
    # How SQL names each table and view.
    sql_names: dict[str, str]


def read(run: Callable[[str], list[Any]]) -> Catalog:
    relations = {one["id"]: one for one in (json.loads(text) for (text,) in run(_QUERY)) if one["columns"]}
    tables = [_table(one, relations) for one in relations.values() if not one["is_view"]]
    return Catalog(schema.linked(tables), {_name(one): _sql_name(one) for one in relations.values()})


def _name(relation: Any) -> str:
    return str(relation["name"]) if relation["schema"] == "public" else f"{relation['schema']}.{relation['name']}"


def _sql_name(relation: Any) -> str:
    return f"{quoted(relation['schema'])}.{quoted(relation['name'])}"


def _names(relation: Any, numbers: list[int]) -> list[str]:
    names = {column["number"]: column["name"] for column in relation["columns"]}
    return [names[number] for number in numbers]


def _table(relation: Any, relations: dict[str, Any]) -> Table:
    constraints, indexes = relation["constraints"] or [], relation["unique"] or []
    checks = ((one["columns"], _CHOICES.fullmatch(one["check"])) for one in constraints if one["check"])
    choices = {numbers[0]: schema.texts_in(found[2]) for numbers, found in checks if found and numbers}
    columns = {one["name"]: _column(one, choices.get(one["number"], ())) for one in relation["columns"]}
    key = next((_names(relation, one["columns"]) for one in indexes if one["is_key"]), [])
    table = Table(_name(relation), _sql_name(relation), columns, key)
    table.unique = [names for one in indexes if (names := _names(relation, one["columns"])) != [table.number]]
    for one in constraints:
        if parent := relations.get(one["parent"]):
            pairs = zip(_names(relation, one["columns"]), _names(parent, one["parent_columns"]))
            table.foreign_keys.append([Link(own, _name(parent), other) for own, other in pairs])
    return table


def _column(one: Any, choices: tuple[str, ...]) -> Column:
    kind = _BY_TYPE.get(one["type"]) or _BY_CATEGORY.get(one["category"]) or one["type"]
    return Column(
        one["name"],
        "multirange" if one["type"].endswith("multirange") else kind,
        is_required=bool(one["is_required"]),
        has_default=one["has_default"],
        length=one["size"] - _HEADER_BYTES if kind == schema.TEXT and one["size"] > _HEADER_BYTES else None,
        choices=tuple(one["labels"] or choices),
        is_generated=one["is_generated"],
        sequence=one["sequence"],
    )
