"""Makes steps of what a reply offers: its links, where it redirects to, and its forms as a user would fill them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import parse_qsl, quote, unquote, urljoin, urlsplit

from ...core.inputs import Slot, Value
from ...core.markers import HARMLESS
from ...core.scenario import ANONYMOUS, Step
from ...drivers import asked, http, pages, samples
from ...drivers.identity import PASSWORD
from ...drivers.route_table import RouteTable, filled
from ...drivers.validators import best_choices
from .boundaries import looks_random
from .resources import with_shown
from .visits import Visit
from .words import tagged

_ASSETS = (".css", ".js", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".ico", ".woff", ".woff2", ".ttf", ".map", ".webp")
_MAKES_VISIBLE = re.compile(r"(^|[_-])(active|public|published|visible)([_-]|$)")
_IS_RISKY = re.compile("admin|staff|super|delete|clear|remove|private", re.IGNORECASE)
_MAX_BUTTONS = 3
# The variables of a mailed link's path, as one.
REST = Slot("path", "mailed")


def step_to(address: str, method: str, source: Visit, table: RouteTable, *, any_host: bool = False) -> Step | None:
    """With the values as they stand there. None if it leads off the site, or to a file that no code serves."""
    try:
        parts = urlsplit(urljoin(f"https://{http.HOST}{quote(source.address)}", address.strip()))
        is_own = parts.scheme in ("http", "https") and (any_host or parts.hostname == http.HOST)
    except ValueError:
        return None
    path, variables = table.match(unquote(parts.path) or "/", method)
    if not is_own or (not variables and (set(path) & set("<#") or path.endswith(_ASSETS))):
        return None
    values = {Slot("path", name): Value(text) for name, text in variables.items()}
    values.update({Slot("query", name): Value(text) for name, text in parse_qsl(parts.query, keep_blank_values=True)})
    return Step(source.step.actor, method, path, values)


def bound(step: Step, source: Visit) -> Step:
    """Takes the step's values from the page that showed them, or from where the page's own came from."""
    in_path = [where for where in step.values if where.kind == "path"]
    if REST in source.step.taken and in_path and filled(step.path, step.values) == source.address.encode():
        others = {where: value for where, value in step.values.items() if where not in in_path}
        step = replace(step, path=source.step.path, values=others, taken={**step.taken, REST: source.step.taken[REST]})
    for where, value in step.values.items():
        if where in source.step.taken and value.text in source.address:
            step = replace(step.without(where), taken={**step.taken, where: source.step.taken[where]})
        elif value.text and source.step.values.get(where) != value:
            step = with_shown(step, where, value.text, source, where.name)
    return step


def submissions(form: pages.Form, page: Visit, table: RouteTable, *, fills_all: bool = True) -> Iterator[Step]:
    """One for each of its buttons."""
    step = step_to(form.action or f"?{page.query}", form.method, page, table)
    if step is None:
        return
    kind = "query" if form.method == "GET" else "form"
    step = bound(step, page)
    for field in form.fields:
        where = Slot(kind, field.name)
        if field.kind == "file":
            step = _with_file(step, field) if fills_all or "required" in field.attributes else step
        elif field.kind == "submit" or (
            where in step.values and "checked" not in field.attributes and field.kind == "radio"
        ):
            continue
        elif looks_random(field.value) and field.kind == "hidden":
            step = with_shown(step, where, field.value, page, field.name)
        elif field.kind == "password" and step.actor != ANONYMOUS:
            step = step.put(where, Value(PASSWORD))
        elif (text := _typed(field, where, fills_all)) is not None:
            step = step.put(where, tagged(Value(text)))
    buttons = list(dict.fromkeys((one.name, one.value) for one in form.fields if one.kind == "submit"))
    yield from (step.put(Slot(kind, name), Value(text)).again() for name, text in buttons[:_MAX_BUTTONS])
    yield from () if buttons else (step,)


def _typed(field: pages.Field, where: Slot, fills_all: bool) -> str | None:
    is_required = "required" in field.attributes
    if field.kind in ("checkbox", "radio"):
        is_ticked = is_required or "checked" in field.attributes or field.kind == "radio"
        is_ticked |= fills_all and _MAKES_VISIBLE.search(field.name) is not None
        return (field.value or "on") if is_ticked else None
    if field.kind == "select":
        choices = best_choices(field.options)
        asked.suggestions[where] = list(map(Value, choices))
        is_left = "multiple" in field.attributes or "" in field.options
        return field.value or (None if is_left and not (is_required or fills_all) else next(iter(choices), None))
    if field.value or field.kind == "hidden" or not (is_required or fills_all):
        return field.value
    if field.kind == "number" and field.attributes.get("min", "0") != "0":
        return field.attributes["min"]
    return next(iter(samples.by_type(field.kind)), samples.by_name(field.name))


def _with_file(step: Step, field: pages.Field) -> Step:
    accepted = field.attributes.get("accept", "")
    is_picture = "image" in accepted or "png" in accepted
    ending = "png" if is_picture else accepted.split(",")[0].rpartition("/")[2].strip(" .*") or "txt"
    step = step.put(Slot("file_name", field.name), tagged(Value(f"{HARMLESS}.{ending}")))
    return step.put(Slot("file", field.name), tagged(Value(samples.PICTURE if is_picture else HARMLESS)))


def only_required(step: Step, form: pages.Form, page: Visit, table: RouteTable) -> Step:
    """The same form and button, with the optional fields as they came."""
    plain = next(submissions(form, page, table, fills_all=False))
    buttons = {Slot("form", field.name) for field in form.fields if field.kind == "submit"}
    values = {where: value for where, value in plain.values.items() if where not in buttons}
    return replace(plain, values={**values, **{where: step.values[where] for where in buttons & step.values.keys()}})


def all_ticked(step: Step, form: pages.Form) -> Step:
    for field in form.fields:
        if field.kind == "checkbox" and not _IS_RISKY.search(field.name):
            step = step.put(Slot("form", field.name), Value(field.value or "on"))
    return step


def retyped(step: Step, form: pages.Form) -> Step:
    """With new words in the text fields that came filled, as in a form that edits something."""
    for field in form.fields:
        where = Slot("form", field.name)
        if field.kind in ("text", "textarea") and field.value and where in step.values:
            if field.value.replace(" ", "").isalpha():
                step = step.put(where, tagged(Value(HARMLESS)))
    return step
