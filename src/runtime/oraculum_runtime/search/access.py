"""Finds the least access and the fewest steps that a proof needs, by trying it with less."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..drivers.base import Entry

_SECONDS_FOR_STEPS = 8.0


def least(entry: Entry, holds: Callable[[Entry], bool]) -> Entry:
    for lesser in entry.lesser():
        lesser.load()
        if holds(lesser):
            return least(lesser, holds)
    return entry


def shortest(entry: Entry, holds: Callable[[Entry], bool]) -> Entry:
    deadline, needed = time.process_time() + _SECONDS_FOR_STEPS, set()
    while True:
        for dropped, shorter in entry.shorter():
            if dropped not in needed and time.process_time() < deadline:
                shorter.load()
                if holds(shorter):
                    entry = shorter
                    break
                needed.add(dropped)
        else:
            return entry
