"""Learns the slots that forms and serializers read, whose names the project's own functions never look up."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ...core.inputs import Slot

Note = Callable[[Slot], None]


@contextlib.contextmanager
def discovering(note: Note) -> Iterator[None]:
    with contextlib.ExitStack() as patches:
        for module, name, method, read in (
            ("django.forms.forms", "BaseForm", "full_clean", _form_slots),
            ("rest_framework.serializers", "Serializer", "to_internal_value", _serializer_slots),
        ):
            if owner := getattr(sys.modules.get(module), name, None):
                patches.callback(setattr, owner, method, getattr(owner, method))
                setattr(owner, method, _noting(getattr(owner, method), read, note))
        yield


def _noting(real: Callable[..., Any], read: Callable[[Any], Iterator[Slot]], note: Note) -> Callable[..., Any]:
    def method(owner: Any, *args: Any, **kwargs: Any) -> Any:
        for where in read(owner):
            note(where)
        return real(owner, *args, **kwargs)

    return method


def _form_slots(form: Any) -> Iterator[Slot]:
    for name, field in form.fields.items() if form.is_bound else ():
        is_file = getattr(field.widget, "needs_multipart_form", False)
        yield from (
            Slot(kind, form.add_prefix(name)) for kind in (("file_name", "file") if is_file else ("form", "query"))
        )


def _serializer_slots(serializer: Any) -> Iterator[Slot]:
    return (Slot("json", name) for name, field in serializer.fields.items() if not field.read_only)
