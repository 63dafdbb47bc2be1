"""Makes template tags print nothing, where they fail for want of assets that only a front-end build makes."""

from __future__ import annotations

import traceback
from typing import Any

from ..core import workspace
from ..hooks.imports import after_import


def silence(names: list[str]) -> None:
    if names:
        after_import("django.template.base", lambda base: _patch(base, names))


def _name_of(node: Any) -> str:
    owner = getattr(node, "func", type(node))
    return f"{owner.__module__}.{owner.__name__}"


def _patch(base: Any, names: list[str]) -> None:
    render = base.Node.render_annotated
    base.Node.render_annotated = lambda node, context: "" if _name_of(node) in names else render(node, context)


def to_blame(error: BaseException) -> str | None:
    """The tag of a library, other than Django, inside which a page failed."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    at = max((at for at, frame in enumerate(frames) if frame.f_code.co_name == "render_annotated"), default=None)
    if at is None or any(workspace.is_target(frame.f_code.co_filename) for frame in frames[at:]):
        return None
    name = _name_of(frames[at].f_locals["self"])
    return None if name.startswith("django.") else name
