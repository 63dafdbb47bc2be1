"""Makes the rows that extend a Django account one to one, without which some applications know nobody."""

from __future__ import annotations

import datetime
import sys
from typing import Any

from ...core import workspace
from ...services.rows import PLANTED
from ..identity import address_of

_BY_TYPE: dict[str, Any] = {
    "DateTimeField": datetime.datetime(2000, 1, 1, tzinfo=datetime.timezone.utc),
    "DateField": datetime.date(2000, 1, 1),
    "BooleanField": False,
    **dict.fromkeys(("IntegerField", "DecimalField", "FloatField"), 0),
}


def make(name: str) -> bool:
    """Says whether the account lacked any."""
    from django.contrib.auth import get_user_model

    model = get_user_model()
    user = model._base_manager.get(**{f"{model.USERNAME_FIELD}__in": (name, address_of(name))})
    has_made_any = False
    for relation in (one for one in model._meta.related_objects if one.one_to_one):
        kind, link = relation.related_model, {relation.field.name: user}
        fields = [one for one in kind._meta.concrete_fields if _needs_value(one) and one is not relation.field]
        is_own = workspace.is_target(str(getattr(sys.modules.get(kind.__module__), "__file__", "")))
        if is_own and not any(one.is_relation for one in fields) and not kind._base_manager.filter(**link).exists():
            kind(**link, **{one.name: _value(one, name) for one in fields}).save()
            has_made_any = True
    return has_made_any


def _needs_value(field: Any) -> bool:
    return not (field.blank or field.null or field.has_default() or field.auto_created)


def _value(field: Any, name: str) -> Any:
    kinds = [kind.__name__ for kind in type(field).__mro__]
    if field.choices:
        return field.flatchoices[0][0]
    return next(
        (_BY_TYPE[kind] for kind in kinds if kind in _BY_TYPE), address_of(name) if "EmailField" in kinds else PLANTED
    )
