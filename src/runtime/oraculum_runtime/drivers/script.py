"""Runs a whole file as a script, for a finding on a line that no function holds."""

from __future__ import annotations

import sys
from importlib.util import decode_source
from pathlib import Path

from ..core import protocol, workspace
from ..core.inputs import Case
from ..core.observation import Observation
from ..hooks import rewrite
from . import loader
from .base import Entry

WHOLE_FILE = ":<module>"


class Script(Entry):
    def __init__(self, target: str) -> None:
        super().__init__(())
        self.file = target.removesuffix(WHOLE_FILE)

    def __str__(self) -> str:
        return f"python {self.file}"

    def to_json(self) -> protocol.FunctionData:
        return {"kind": "function", "target": self.file + WHOLE_FILE, "slots": []}

    def load(self) -> None:
        self._path = Path(workspace.root, self.file)
        self._package = ".".join(self._path.parent.relative_to(loader.enter(self._path)).parts)

    def call(self, case: Case, seen: Observation, *, describe_request: bool) -> None:
        seen.request = str(self)
        sys.argv = [str(self._path)]
        code = rewrite.compile_target(decode_source(self._path.read_bytes()), str(self._path))
        exec(code, {"__name__": "__main__", "__file__": str(self._path), "__package__": self._package})
