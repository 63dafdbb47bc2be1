"""Unsafe deserialization."""

from __future__ import annotations

import sys
from types import ModuleType

from ..case import MARKER, Check


class DeserializationCheck(Check):
    """The input names a function of ours, which only notes that it was called."""

    def install(self) -> None:
        canary = sys.modules[MARKER] = ModuleType(MARKER)
        vars(canary)["call"] = lambda *_, **__: self.noted.append("the loader called the function that it named")
