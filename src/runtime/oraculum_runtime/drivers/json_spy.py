"""Parsed JSON that notes which of its members the code reads."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any

from ..core import workspace
from ..core.inputs import Slot
from ..core.markers import has_word

Note = Callable[[Slot], None]


def is_read_directly() -> bool:
    """Werkzeug reads the raw body and query to parse them; that does not make them slots."""
    frame: Any = sys._getframe(2)
    while frame is not None and frame.f_globals.get("__name__") == "werkzeug.local":
        frame = frame.f_back
    return frame is not None and workspace.is_target(frame.f_code.co_filename)


def spy_json(data: Any, kind: str, path: str, note: Note) -> Any:
    """Parsed data that notes which members are read, even from a string that should have been an object."""

    def member(key: object, found: Any) -> Any:
        if has_word(str(key)):
            return found
        inner = f"{path}.{key}" if path else str(key)
        return spy_json(found, kind, inner, note) if kind == "json" else found

    def ask(key: object) -> None:
        if isinstance(key, str) and not has_word(key):
            note(Slot(kind, f"{path}.{key}" if path else key))

    class Object(dict[Any, Any]):
        def __getitem__(self, key: Any) -> Any:
            ask(key)
            return member(key, super().__getitem__(key))

        def get(self, key: Any, default: Any = None) -> Any:
            ask(key)
            return member(key, super().get(key, default))

        def __contains__(self, key: object) -> bool:
            ask(key)
            return super().__contains__(key)

        def __reduce_ex__(self, _protocol: Any) -> Any:
            return dict, (dict(super().items()),)

        def items(self) -> Any:
            if kind == "json" and is_read_directly():
                note(Slot("json_name", path))
            return super().items()

    class Text(str):
        def __getitem__(self, key: Any) -> Any:
            ask(key)
            found = super().__getitem__(key)
            return member(0, found) if key == 0 else found

        def __reduce_ex__(self, _protocol: Any) -> Any:
            return str, (super().__str__()[:],)

        def __getattr__(self, name: str) -> Any:
            if name == "get":
                return lambda key, default=None: ask(key) or default  # type: ignore[func-returns-value]
            if name in ("items", "keys", "values"):
                note(Slot("json_name", path))
            raise AttributeError(f"'str' object has no attribute {name!r}")

        def __contains__(self, key: object) -> bool:
            if not path:
                ask(key)
            return super().__contains__(key)  # type: ignore[operator]

        def __iter__(self) -> Iterator[str]:
            return (member(0, char) for char in super().__iter__())

    if type(data) is dict:
        return Object(data)
    if type(data) is list:
        return [member(0, item) for item in data]
    return Text(data) if type(data) is str else data
