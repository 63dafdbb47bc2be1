"""Harmless values that suit a parameter's name, so that code which checks its form goes on."""

from __future__ import annotations

import re

from ..core.markers import HARMLESS

_BY_NAME = (
    (re.compile(r"(^|[_.-])(id|pk|page|limit|offset|amount|count|quantity|size|age|year|port)$|[a-z]Id$"), "1"),
    (re.compile(r"e-?mail(_?address)?$", re.IGNORECASE), f"{HARMLESS}@mail.invalid"),
    (re.compile(r"(^|[_.-])(url|uri)$|[a-z]Url$"), f"http://{HARMLESS}.invalid/"),
)


def by_name(name: str) -> str:
    return next((text for pattern, text in _BY_NAME if pattern.search(name)), HARMLESS)
