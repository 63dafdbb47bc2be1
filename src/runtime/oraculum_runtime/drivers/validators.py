"""Reads the fields of a form or a serializer while it checks a request: which there are, what they take, which fail."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..core import patterns
from ..core.inputs import Value
from ..core.markers import HARMLESS, has_word
from . import samples
from .identity import OWN_TEXTS

_MAX_CHOICES = 3
_MAX_READ_CHOICES = 50
_MAX_DEPTH = 3


class Field(NamedTuple):
    name: str
    is_file: bool
    is_json: bool
    # Likely to pass, the best first. For a file they are its names.
    values: list[Value]
    is_refused: bool
    # Whether it takes nothing but its choices.
    is_closed: bool = False


def _of_django_form(form: Any) -> Iterator[Field]:
    for name, field in form.fields.items() if form.is_bound else ():
        parts = getattr(field, "fields", None) if hasattr(field.widget, "widgets") else None
        for ending, part in [(f"_{place}", one) for place, one in enumerate(parts)] if parts else [("", field)]:
            yield _field(form.add_prefix(name) + ending, part, is_refused=name in (form._errors or ()))


def _of_wtform(form: Any) -> Iterator[Field]:
    for field in form:
        if not hasattr(field, "form") and not type(field).__name__.startswith("CSRF"):
            yield _field(field.name, field, is_refused=bool(field.errors))


def _of_serializer(serializer: Any, above: tuple[str, ...] = ()) -> Iterator[Field]:
    # One that is nested is listed with its parent.
    if not above and getattr(serializer.parent, "field_name", None) is not None:
        return
    for name, field in serializer.fields.items():
        inner = getattr(field, "child", None) or getattr(field, "child_relation", None)
        is_list = inner is not None and "List" in type(field).__name__ + "List" * hasattr(field, "child_relation")
        path, member = ((*above, name, "0"), inner) if is_list else ((*above, name), field)
        if field.read_only or len(path) > _MAX_DEPTH:
            continue
        if hasattr(type(member), "fields"):
            yield from _of_serializer(member, path)
        else:
            yield _field(".".join(path), member, is_refused=False)._replace(is_json=True)


# The module, class and method after which each can be read.
READERS: tuple[tuple[str, str, str, Callable[[Any], Iterator[Field]]], ...] = (
    ("django.forms.forms", "BaseForm", "full_clean", _of_django_form),
    ("wtforms.form", "BaseForm", "validate", _of_wtform),
    ("rest_framework.serializers", "Serializer", "to_internal_value", _of_serializer),
)


def _field(name: str, field: Any, *, is_refused: bool) -> Field:
    checks = list(getattr(field, "validators", None) or ())
    kinds = [kind.__name__ for kind in type(field).__mro__]
    if any("FileField" in kind for kind in kinds):
        lists = (getattr(one, name, None) for one in checks for name in ("allowed_extensions", "upload_set"))
        endings = [ending for one in lists if isinstance(one, (list, tuple, set)) for ending in sorted(one)]
        endings = ["png"] if "ImageField" in kinds or "png" in endings else endings[:_MAX_CHOICES]
        return Field(name, True, False, [Value(f"{HARMLESS}.{ending}") for ending in endings], is_refused)
    is_closed = hasattr(type(field), "iter_choices") or hasattr(type(field), "choices")
    texts = _choices(field) + (["true"] if "BooleanField" in kinds else [])
    least = getattr(field, "min_value", None) or next(
        (one.min for one in checks if type(one).__name__ == "NumberRange"), None
    )
    texts += [str(least)] if isinstance(least, (int, float)) and least > 1 else []
    for kind in (*kinds, *(type(one).__name__.removesuffix("Validator") for one in checks)):
        texts += samples.by_type(kind)
    for pattern in filter(None, (getattr(one, "regex", None) for one in checks if not texts)):
        texts += [HARMLESS] if pattern.search(HARMLESS) else [patterns.sample(pattern.pattern) or ""]
    shortest, longest = (getattr(field, name, None) for name in ("min_length", "max_length"))
    if not texts and isinstance(shortest, int) and shortest > len(HARMLESS):
        texts.append(HARMLESS + "-" + "z" * shortest)
    if not texts and isinstance(longest, int) and longest < len(HARMLESS) + 3:
        texts.append("Z" * min(longest, 3))
    return Field(name, False, False, [Value(text) for text in dict.fromkeys(texts)], is_refused, is_closed)


def _choices(field: Any) -> list[str]:
    """What we have made ourselves comes first."""
    offered = field.iter_choices() if hasattr(field, "iter_choices") else getattr(field, "choices", None) or ()
    listed = itertools.islice(offered.items() if isinstance(offered, dict) else offered, _MAX_READ_CHOICES)
    grouped = (
        one[1] if isinstance(one[1], (list, tuple)) else [one] for one in listed if isinstance(one, (list, tuple))
    )
    return best_choices({str(choice[0]): str(choice[1]) for group in grouped for choice in group})


def best_choices(labels: dict[str, str]) -> list[str]:
    real = [value for value in labels if value not in ("", "None", "__None")]
    return sorted(real, key=lambda one: not (has_word(labels[one]) or labels[one].strip() in OWN_TEXTS))[:_MAX_CHOICES]
