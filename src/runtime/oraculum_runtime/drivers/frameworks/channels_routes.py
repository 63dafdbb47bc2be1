"""The WebSocket routes of Django Channels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...core.inputs import Slot, Value
from ...core.patterns import as_path
from . import websocket
from .base import Route
from .layers import inside, own_attributes


def routes_in_channels(application: Any) -> list[Route]:
    protocols = (own_attributes(layer).get("application_mapping") for _, layer in inside(application))
    mapping = next((found for found in protocols if type(found) is dict), {})
    return list(_routes(mapping.get("websocket"), "/", {}))


def _routes(application: Any, prefix: str, declared: dict[Slot, Value]) -> Iterator[Route]:
    """Middleware may lie round a router, and round a consumer."""
    for _, layer in inside(application):
        if consumer := own_attributes(layer).get("consumer_class"):
            yield websocket.route(prefix, consumer, declared)
            return
        if type(layer).__name__ == "URLRouter":
            for entry in layer.routes:
                is_regex = type(entry.pattern).__name__ != "RoutePattern"
                piece, samples = as_path(str(entry.pattern), len(declared)) if is_regex else (str(entry.pattern), {})
                inner = {**declared, **{Slot("path", name): Value(text) for name, text in samples.items()}}
                yield from _routes(entry.callback, prefix + piece, inner)
            return
