"""Drivers enter the target the way an outsider does. One file for each kind of entry."""

from __future__ import annotations

from typing import Any

from ..inputs import slot
from . import loader
from .base import Entry
from .flask_app import load_application, route
from .function import function


def from_json(data: dict[str, Any]) -> Entry:
    slots = [slot(row["kind"], row["name"]) for row in data.get("slots", ())]
    if data["kind"] == "route":
        return route(data["method"], data["path"], app=data["app"], view=data.get("view"), slots=slots)
    return function(data["target"], slots=slots)


def import_target(entry: dict[str, Any]) -> None:
    """Does the slow part of loading, which every entry into the same application or file shares."""
    if entry["kind"] == "route":
        load_application(entry["app"])
    else:
        loader.import_file(entry["target"].rpartition(":")[0])
