"""Offers the checkout's own XML and JSON files for a value that must be a document in the application's format."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from ...core import encoders, workspace
from ...core.inputs import Slot, Value
from ...core.markers import HARMLESS
from ...core.secret_names import is_secret_parameter
from .words import pieces

# For each ending: the encoding, and a string that may take one more word.
_FORMATS = {
    ".xml": (
        encoders.IN_XML,
        re.compile(r'<!--.*?-->|<\?.*?\?>|=\s*"[^"]*(?P<end>)"|>[^<]*\w(?P<text_end>)<', re.DOTALL),
    ),
    ".json": (encoders.IN_JSON, re.compile(r'"(?:[^"\\]|\\.)*"\s*:|"(?:[^"\\]|\\.)*(?P<end>)"')),
}
_NAME = re.compile(r'[\w-]+(?="\s*:|\s*=)|(?<=<)[\w-]+')
_MAX_BYTES = 4096
_MAX_FILES = 2
_MAX_PLACES = 6


def named_like(where: Slot) -> Iterator[Value]:
    """As `config.xml` is like `label_config`. Each has our word at the end of one of its strings."""
    wanted = pieces(where.name.rpartition(".")[2])
    texts = ((path, path.read_text("utf-8-sig", "replace")) for path in _files() if pieces(path.stem) & wanted)
    # An outsider knows the format, and not the operator's secrets.
    public = ((path, text) for path, text in texts if not any(map(is_secret_parameter, _NAME.findall(text))))
    for path, text in itertools.islice(public, _MAX_FILES):
        encoding, strings = _FORMATS[path.suffix]
        ends = [match.start(match.lastgroup) for match in strings.finditer(text) if match.lastgroup]
        for end in ends[:_MAX_PLACES]:
            yield Value(HARMLESS, (encoding + text[:end] + encoders.INPUT + text[end:],))


@functools.cache
def _files() -> list[Path]:
    """The smallest first."""
    found = (path for path in Path(workspace.root).rglob("*") if path.suffix in _FORMATS and path.is_file())
    sized = sorted((path.stat().st_size, path) for path in found)
    return [path for size, path in sized if 0 < size <= _MAX_BYTES]
