"""Finds the deployed route for an address that a test used. Tests may mount the application somewhere else."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...core.inputs import Slot, Value
from ...core.scenario import Step
from ...drivers.route_table import RouteTable

_MAX_DROPPED_SEGMENTS = 2


def routed(step: Step, table: RouteTable) -> Step:
    """In the test's step, a part of the path that is taken from a reply is named by its segment's place."""
    matches = (table.match(address, step.method) for address in _addresses(step.path, table))
    # Failing that, the address is sent as it is, but for what would be read as a variable.
    plain = step.path.replace("<", "").replace("#", ""), dict[str, str]()
    path, variables = next((found for found in matches if table.route(step.method, found[0])), plain)
    segments = dict(enumerate(step.path.split("/")))
    sources = {segments.get(int(where.name)): one for where, one in step.taken.items() if where.kind == "path"}
    taken = {where: one for where, one in step.taken.items() if where.kind != "path"}
    taken.update({Slot("path", name): sources[text] for name, text in variables.items() if text in sources})
    values = {Slot("path", name): Value(text) for name, text in variables.items()}
    return replace(step, path=path, values={**values, **step.values}, taken=taken)


def _addresses(address: str, table: RouteTable) -> Iterator[str]:
    segments = address.split("/")[1:]
    tails = ["/" + "/".join(segments[count:]) for count in range(min(len(segments), _MAX_DROPPED_SEGMENTS + 1))]
    yield from tails
    starts = dict.fromkeys(route.path.split("/")[1] for route in table.routes if route.path.count("/") > 1)
    yield from (f"/{start}{tail}" for tail in tails for start in starts if "<" not in start)
