"""Makes entries from what the binary sends."""

from __future__ import annotations

from ..core import protocol, scenario
from ..core.errors import Blocked
from ..core.inputs import slot
from ..hooks import lazy_annotations, rewrite
from ..services import variables
from . import loader
from .applications import load_application, start_framework_around
from .base import Entry
from .calls.entry import calls
from .function import function
from .handlers import handler
from .library_import import import_library
from .released.entry import ReleasedEntry
from .route_table import table_of
from .scenario_entry import ScenarioEntry
from .script import WHOLE_FILE
from .tools.entry import Tool
from .web import WebEntry


def from_json(data: protocol.EntryData, *, has_preconditions: bool = False) -> Entry:
    if data["kind"] == "tool":
        return Tool(data["target"], data.get("command"), data.get("through", ()))
    if data["kind"] == "handler":
        return handler(data["target"], data["event"])
    slots = [slot(row["kind"], row["name"]) for row in data.get("slots", ())]
    if data["kind"] == "route":
        if steps := data.get("steps"):
            varied = data.get("varied")
            return ScenarioEntry(
                data["app"], data.get("view"), scenario.from_json(steps), varied - 1 if varied else None
            )
        entry = WebEntry(data["method"], data["path"], data["app"], data.get("view"), slots)
        signed_in, before = data.get("signed_in", False), data.get("before")
        if signed_in or before or has_preconditions:
            return ReleasedEntry(entry, signed_in=signed_in, before=(before[0], before[1]) if before else None)
        return entry
    if statements := data.get("calls"):
        return calls(*statements, through=data["target"], slots=slots)
    return function(data["target"], slots=slots)


def import_target(entry: protocol.EntryData) -> None:
    """Does the slow part of loading, which every entry into the same application or file shares."""
    try:
        _import(entry)
    except Blocked as failure:
        # An application's start is repaired in a new process. A file has only this one.
        if entry["kind"] == "route" or not lazy_annotations.file_that_needs_them(failure.__cause__):
            raise
        rewrite.are_all_annotations_lazy = True
        loader.forget_target()
        variables.assumptions.append("the project's annotations are not evaluated, as on Python 3.14")
        _import(entry)


def _import(entry: protocol.EntryData) -> None:
    if entry["kind"] == "route":
        table_of(load_application(entry["app"]))
    elif entry["kind"] in ("tool", "handler"):
        for one in from_json(entry).alternatives():
            one.load()
    elif not entry["target"].endswith(WHOLE_FILE):
        start_framework_around(file := entry["target"].rpartition(":")[0])
        import_library(file)
