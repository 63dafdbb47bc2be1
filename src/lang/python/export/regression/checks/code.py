"""Code injection."""

from __future__ import annotations

import sys
from types import CodeType
from typing import Any

from ..case import MARKER, Check


class CodeCheck(Check):
    """Stops code that uses the marker as a name, just before it would run."""

    variants = (
        *(f"{MARKER}()", f"{MARKER}.__class__", f"1+{MARKER}()", f"x\n{MARKER}()", f"import {MARKER}"),
        *(f"{quote}+{MARKER}()+{quote}" for quote in "'\""),
    )

    def install(self) -> None:
        sys.addaudithook(self.audit)

    def audit(self, event: str, given: tuple[Any, ...]) -> None:
        if event == "exec" and names_marker(given[0]):
            self.noted.append("it was about to run as Python code")
            raise PermissionError("the regression test runs no injected code")


def names_marker(code: Any) -> bool:
    return isinstance(code, CodeType) and (MARKER in code.co_names or any(map(names_marker, code.co_consts)))
