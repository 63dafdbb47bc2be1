"""Reads an operation's slots, and values that pass its validation, from an OpenAPI description."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..core.inputs import Slot, Value
from ..core.markers import HARMLESS
from ..core.patterns import sample
from .samples import by_name

_MAX_DEPTH = 4
_LIMITS = frozenset(
    {"pattern", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
)
_FORMATS = {
    "email": f"{HARMLESS}@mail.invalid",
    "uri": f"https://{HARMLESS}.public.invalid/",
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "uuid": "00000000-0000-4000-8000-000000000001",
}

Schema = dict[str, Any]


def slots_of(description: Schema, path: str, method: str) -> dict[Slot, Value]:
    item = description.get("paths", {}).get(path, {})
    operation, slots = item.get(method.lower(), {}), {}
    contents = dict(_resolved(description, operation.get("requestBody", {})).get("content", {}))
    for reference in (*item.get("parameters", ()), *operation.get("parameters", ())):
        parameter = _resolved(description, reference)
        # Swagger 2 has the body among the parameters, and a type where later versions have a schema.
        schema = _resolved(description, parameter.get("schema", parameter))
        if parameter["in"] == "body":
            contents["application/json"] = parameter
        else:
            in_form = "file" if schema.get("type") == "file" else "form"
            kind = in_form if parameter["in"] == "formData" else parameter["in"]
            value = _value(_resolved(description, schema.get("items", schema)), parameter["name"])
            slots[Slot(kind, parameter["name"])] = Value(value.text)
    for media_type, content in list(contents.items())[:1]:
        for name, schema in _leaves(description, content.get("schema", {}), ()):
            if "json" in media_type:
                slots[Slot("json", name)] = _value(schema, name)
            elif schema.get("format") == "binary" or "contentMediaType" in schema:
                slots.update(
                    dict.fromkeys(
                        (Slot(kind, name.removesuffix(".0")) for kind in ("file_name", "file")), Value(HARMLESS)
                    )
                )
            else:
                slots[Slot("form", name.removesuffix(".0"))] = Value(_value(schema, name).text)
    return slots


def _resolved(description: Schema, schema: Schema) -> Schema:
    for _ in range(_MAX_DEPTH):
        choices = [
            one for key in ("anyOf", "oneOf", "allOf") for one in schema.get(key, ()) if one.get("type") != "null"
        ]
        if "$ref" in schema:
            schema = functools.reduce(lambda node, key: node.get(key, {}), schema["$ref"].split("/")[1:], description)
        elif choices:
            schema = choices[0]
    return schema


def _leaves(description: Schema, schema: Schema, path: tuple[str, ...]) -> Iterator[tuple[str, Schema]]:
    schema = _resolved(description, schema)
    members = {"0": schema["items"]} if "items" in schema else schema.get("properties", {})
    if not members:
        yield ".".join(path), schema
    elif len(path) < _MAX_DEPTH:
        for name, member in members.items():
            yield from _leaves(description, member, (*path, name))


def _value(schema: Schema, name: str) -> Value:
    """The first that the schema takes. Our word comes early, since it shows where the value goes."""
    candidates = list(_candidates(schema, name))
    fitting = next(filter(_validator(schema), candidates), candidates[0]) if _LIMITS & schema.keys() else candidates[0]
    return Value(fitting) if isinstance(fitting, str) else Value(json.dumps(fitting), ("literal",))


def _candidates(schema: Schema, name: str) -> Iterator[Any]:
    yield from schema.get("enum", [schema["const"]] if "const" in schema else [])
    kind = schema.get("type")
    if kind in ("integer", "number"):
        bounds = (schema.get(key) for key in ("minimum", "exclusiveMinimum", "maximum", "multipleOf"))
        yield from (1, *(int(bound) + step for bound in bounds if bound is not None for step in (0, 1, -1)))
    elif kind in ("boolean", "object"):
        yield True if kind == "boolean" else {}
    else:
        text = _FORMATS.get(schema.get("format", "")) or by_name(name)
        yield from (text, text.ljust(schema.get("minLength", 0), "z"), sample(schema.get("pattern", "")) or "z")
    given = [schema.get("default"), schema.get("example"), *schema.get("examples", ())]
    yield from (one for one in given if isinstance(one, (str, int, float)))


def _validator(schema: Schema) -> Callable[[Any], bool]:
    import fastjsonschema

    def takes(candidate: Any) -> bool:
        try:
            fastjsonschema.validate({key: schema[key] for key in _LIMITS & schema.keys()}, candidate)
        # A pattern that Python cannot read, or Swagger's older form of a bound, rules nothing in.
        except (fastjsonschema.JsonSchemaException, re.error):
            return False
        return True

    return takes
