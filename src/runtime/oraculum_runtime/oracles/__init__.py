"""Oracles recognise a flaw by parsing, or by a harmless canary. One file for each weakness.

Each public subclass of `Oracle` in this folder is found by name: `oracles.Sql` in a harness, "Sql" in a spec.
"""

from __future__ import annotations

from ..core.plugins import subclasses_in
from .shared.base import Oracle

_BY_NAME: dict[str, type[Oracle]] = {kind.__name__: kind for kind in subclasses_in(__name__, Oracle)}

__all__ = sorted(_BY_NAME)
globals().update(_BY_NAME)


def named(name: str, strategy: str) -> Oracle:
    if name not in _BY_NAME:
        raise ValueError(f"there is no oracle named {name!r}")
    return _BY_NAME[name](strategy=strategy)
