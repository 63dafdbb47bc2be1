"""Watches expressions in a template, in any engine, by putting words around them that survive rendering."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path

from ..core import workspace
from ..core.errors import Blocked
from ..core.markers import HARMLESS, MARKERS
from ..core.observation import Observation
from ..core.sites import PYTHON_ENDINGS, Site
from . import state

_OPEN, _CLOSE = "orqopen", "orqshut"
_EXPRESSION = re.compile(rb"\{\{.*?\}\}|\$\{.*?\}|\{%-?\s*raw\s+\S.*?%\}")
_OUTPUT = re.compile(f"{_OPEN}(.*?){_CLOSE}", re.DOTALL)


def is_template(site: Site) -> bool:
    return not site.file.lower().endswith(PYTHON_ENDINGS)


def mark(site: Site) -> Callable[[str, bool], None]:
    """Changes the scratch copy, which is restored after the run. Gives a file listener that notes when it is loaded."""
    path = os.path.join(workspace.root, site.file)
    if not workspace.is_within(workspace.root, workspace.scratch):
        raise Blocked("a finding in a template can be run only by oraculum, since the template is rewritten")
    lines = Path(path).read_bytes().splitlines(keepends=True)
    first, last = site.span[0] - 1, site.span[2]
    lines[first:last] = [
        _EXPRESSION.sub(rb"%s\g<0>%s" % (_OPEN.encode(), _CLOSE.encode()), line) for line in lines[first:last]
    ]
    Path(path).write_bytes(b"".join(lines))

    def note_loading(opened: str, _creates: bool) -> None:
        state.seen.is_near |= os.path.abspath(opened) == path

    return note_loading


def collect(seen: Observation, sites: list[Site]) -> None:
    """Records what the marked expressions gave, and leaves the page as it would have been."""
    if seen.response is None or _OPEN not in seen.response.body:
        return
    seen.reached = True
    seen.records += [{"text": text, "is_value": True} for text in _OUTPUT.findall(seen.response.body)]
    seen.trace = [{"file": site.file, "line": site.span[0], "function": "template"} for site in sites]
    # Markers elsewhere on the page came from other lines.
    pieces = _OUTPUT.split(seen.response.body)
    pieces[::2] = [MARKERS.sub(HARMLESS, piece) for piece in pieces[::2]]
    seen.response.body = "".join(pieces)
