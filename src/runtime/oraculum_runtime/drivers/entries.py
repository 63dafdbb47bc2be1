"""Makes entries from what the binary sends."""

from __future__ import annotations

from ..core import protocol
from ..core.inputs import slot
from . import loader
from .applications import load_application, start_framework_around
from .base import Entry
from .function import function
from .route_table import table_of
from .script import WHOLE_FILE
from .web import WebEntry


def from_json(data: protocol.EntryData) -> Entry:
    slots = [slot(row["kind"], row["name"]) for row in data.get("slots", ())]
    if data["kind"] == "route":
        where, before = (data["method"], data["path"], data["app"], data.get("view")), data.get("before")
        return WebEntry(
            *where, slots, signed_in=data.get("signed_in", False), before=(before[0], before[1]) if before else None
        )
    return function(data["target"], slots=slots)


def import_target(entry: protocol.EntryData) -> None:
    """Does the slow part of loading, which every entry into the same application or file shares."""
    if entry["kind"] == "route":
        table_of(load_application(entry["app"]))
    elif not entry["target"].endswith(WHOLE_FILE):
        start_framework_around(file := entry["target"].rpartition(":")[0])
        loader.import_file(file)
