"""Collects the regular expressions that the target compiles. For a parser, they describe the input that it accepts."""

from __future__ import annotations

import functools
import re
import sys
from typing import Any

from ..core import workspace

_MAX_COMPILED = 300

compiled_by_target: dict[re.Pattern[Any], None] = {}


def watch_compiling() -> None:
    real = re.compile

    @functools.wraps(real)
    def compile_and_note(pattern: Any, flags: Any = 0) -> Any:
        made = real(pattern, flags)
        if len(compiled_by_target) < _MAX_COMPILED and workspace.is_target(sys._getframe(1).f_code.co_filename):
            compiled_by_target[made] = None
        return made

    re.compile = compile_and_note
