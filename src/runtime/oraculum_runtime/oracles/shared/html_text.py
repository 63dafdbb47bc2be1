"""Shows that a page holds the marker only as text, without parsing it anew for each input.

Text between the characters that HTML gives a meaning is replaced by a placeholder. The outline that is left is the same
from one input to the next, so it is parsed once.
"""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Iterator
from typing import Any

from ...core.markers import MARKER, MARKERS, has_marker

_DELIMITERS = "<>\"'"
_DELIMITER = re.compile(f"[{_DELIMITERS}]")
# Its blanks split it wherever the text could have made an attribute.
_PLACEHOLDER = re.compile(rf"{MARKER} (\d+) ")
# An address that begins so has no scheme.
_RELATIVE = ("/", "?", "#")
# Such as a nonce or a CSRF token, which differ from one response to the next.
_TOKEN = re.compile(r"""(["'])\w[\w.-]{22,}\w(?=\1)""", re.ASCII)
_TEXT_ATTRIBUTE = re.compile(r"value|title|alt|placeholder|label|content|class|id|name|(data|aria)-.*")
_ADDRESS_ATTRIBUTES = ("href", "src", "action")


def parsed(page: str) -> Any:
    import html5lib

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return html5lib.HTMLParser(namespaceHTMLElements=False).parse(page, scripting=True)


def is_only_text(page: str) -> bool:
    """False also where that is not certain."""
    pieces, done = list[str](), 0
    for marker in MARKERS.finditer(page):
        if marker.start() < done:
            continue
        start = max(page.rfind(one, done, marker.start()) for one in _DELIMITERS) + 1
        after = _DELIMITER.search(page, marker.end())
        end = after.start() if after else len(page)
        # It may name an element, or end a comment.
        if page[start - 1 : start] == "<" or page[end : end + 1] == ">":
            return False
        lead = "/" if page.startswith(_RELATIVE, start) else ""
        pieces.append(f"{page[done:start]}{lead}{MARKER} {len(pieces)} ")
        done = end
    outline = _TOKEN.sub(r"\1token", "".join(pieces) + page[done:])
    return len(_placeholders_in_text(outline)) == len(pieces)


@functools.lru_cache(maxsize=128)
def _placeholders_in_text(outline: str) -> frozenset[str]:
    """Empty if any is elsewhere."""
    marked = [(text, is_inert) for text, is_inert in _texts(parsed(outline)) if has_marker(text)]
    is_all_inert = all(is_inert for _, is_inert in marked)
    return frozenset(number for text, _ in marked if is_all_inert for number in _PLACEHOLDER.findall(text))


def _texts(root: Any) -> Iterator[tuple[str, bool]]:
    for element in root.iter():
        is_element = isinstance(element.tag, str)
        yield element.text or "", is_element and element.tag.rpartition("}")[2].lower() != "script"
        yield element.tail or "", True
        yield element.tag if is_element else "", False
        for name, text in element.attrib.items():
            is_relative = name in _ADDRESS_ATTRIBUTES and text.startswith(_RELATIVE)
            yield name, False
            yield text, is_relative or _TEXT_ATTRIBUTE.fullmatch(name) is not None
