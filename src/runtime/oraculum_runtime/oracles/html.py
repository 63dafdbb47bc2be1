"""Cross-site scripting, by parsing the response as a browser would, and its scripts after it."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from ..core.markers import HARMLESS, MARKER, has_marker, is_marker
from ..core.observation import Observation
from .shared import syntax
from .shared.base import Evidence, only_from, was_sent
from .shared.response import ResponseOracle, flagged_texts

_RENDERED_TYPES = ("text/html", "application/xhtml+xml", "image/svg+xml")
_SCRIPT_TYPES = re.compile(r"|module|(text|application)/(x-)?(java|ecma)script")
_NAVIGATES = {
    "a": "href",
    "area": "href",
    "iframe": "src",
    "frame": "src",
    "form": "action",
    "button": "formaction",
    "input": "formaction",
}
_NOT_IN_URL = re.compile(r"^[\x00- ]+|[\t\n\r]")
_CALL = f"{MARKER}()"


class Gain(NamedTuple):
    kind: str
    summary: str
    # It counts only if the input itself holds one of these.
    syntax: tuple[str, ...]


class Html(ResponseOracle):
    parsers = ("html5lib", "html5lib.treebuilders.etree", "tree_sitter", "tree_sitter_javascript")

    def probes(self, harmless: Observation) -> Iterable[str]:
        script, image = f"<script>{_CALL}</script>", f"<img src=x onerror={_CALL}>"
        yield from (script, image, f"<svg/onload={_CALL}>")
        for quote in "\"'":
            yield from (f"{quote} onfocus={quote}{_CALL}", f"{quote}>{image}")
            yield from (f"{quote};{_CALL};{quote}", f"{quote}+{_CALL}+{quote}", f"\\{quote};{_CALL}//")
        yield from (
            f"x onfocus={_CALL} ",
            f"javascript:{_CALL}",
            f"java\tscript:{_CALL}",
            f"1+{_CALL}",
            f"${{{_CALL}}}",
        )
        yield from (f"</script>{image}", f"--></title></textarea></style></noscript></select>{image}")
        yield from (f"<scr<script>ipt>{_CALL}</scr</script>ipt>", f"<ScRiPt>{_CALL}</ScRiPt>", f"<{MARKER}>")

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        page, usual = page_of(seen), page_of(harmless)
        if page is None or not has_marker(page):
            return None
        sources = flagged_texts(seen)
        # The raw input itself, flagged where it is read, may be escaped in part on its way to the page.
        own = page if seen.probe in sources else only_from(page, sources)
        expected = _gains((usual or "").replace(HARMLESS, MARKER))
        for gain in _gains(own):
            if gain not in expected and any(was_sent(fragment, seen) for fragment in gain.syntax):
                return Evidence(gain.kind, f"the page gained {gain.summary}", page, usual or "", _assumptions(seen))
        return None


def page_of(seen: Observation) -> str | None:
    """What a browser would render as a page."""
    response = seen.response
    if response is None:
        return seen.returned
    media_type = (response.header("content-type") or "").partition(";")[0].strip().lower()
    is_download = (response.header("content-disposition") or "").lower().startswith("attachment")
    is_followed = 300 <= response.code < 400 and response.header("location") is not None
    if media_type not in _RENDERED_TYPES or is_download or is_followed or response.code in (204, 205, 304):
        return None
    return response.body


def _assumptions(seen: Observation) -> tuple[str, ...]:
    if seen.response is None:
        return ("the returned text is served as HTML",)
    if seen.response.header("content-security-policy"):
        return ("the page's Content-Security-Policy does not stop the script",)
    return ()


@functools.lru_cache(maxsize=128)
def _gains(page: str) -> tuple[Gain, ...]:
    if not has_marker(page):
        return ()
    elements = (element for element in parsed(page).iter() if isinstance(element.tag, str))
    return tuple(gain for element in elements for gain in _gains_of(element))


def parsed(page: str) -> Any:
    import html5lib

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return html5lib.HTMLParser(namespaceHTMLElements=False).parse(page, scripting=True)


def _gains_of(element: Any) -> Iterator[Gain]:
    tag = element.tag.rpartition("}")[2].lower()
    called = (f"{MARKER}(", f"{MARKER}`")
    if tag == "script" and _SCRIPT_TYPES.fullmatch(element.get("type", "").strip().lower()):
        if "src" not in element.attrib and syntax.calls_marker(element.text or ""):
            yield Gain("script", "script code", called)
    for name, text in element.attrib.items():
        if name.startswith("on") and syntax.calls_marker(text):
            yield Gain("handler", f"code in an `{name}` handler", called)
        elif name == _NAVIGATES.get(tag):
            scheme, _, rest = _NOT_IN_URL.sub("", text).partition(":")
            if scheme.lower() == "javascript" and syntax.calls_marker(unquote(rest)):
                yield Gain("url", "a `javascript:` URL", called)
        elif (tag, name) == ("iframe", "srcdoc"):
            yield from _gains(text)
    if is_marker(tag):
        yield Gain("element", "an element", (f"<{MARKER}",))
