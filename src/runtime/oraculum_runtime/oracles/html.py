"""Cross-site scripting, by parsing the response as a browser would, and its scripts after it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator
from html import unescape
from typing import Any, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from ..core.markers import HARMLESS, MARKER, has_marker, has_word, is_marker
from ..core.observation import Observation
from .shared import html_probes, syntax
from .shared.base import Evidence, only_from, was_sent
from .shared.content_policy import Policy, Sandbox
from .shared.html_text import is_only_text, parsed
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
_XLINK = "{http://www.w3.org/1999/xlink}href"
_NOT_IN_URL = re.compile(r"^[\x00- ]+|[\t\n\r]")
_CALLED = (f"{MARKER}(", f"{MARKER}`", f"{MARKER}%60")
_OPENED = f"<{MARKER}"
_POLICY = "content-security-policy"
_TAG = re.compile(r"<([a-zA-Z]\w*)\b.*</\1|<[a-zA-Z][^<>@]*\s[\w-]+=|<(br|hr)\b", re.DOTALL)
# With the blank that it needs after an element's name.
_ATTRIBUTES = re.compile(r''' [^\s<>][^<\n]*="[^"\n]*"''')
_JSON_OR_MARKDOWN = re.compile(r'\A\s*(\{\s*"|\[\s*["{])|^```', re.MULTILINE)


class Gain(NamedTuple):
    kind: str
    summary: str
    # It counts only if the input itself holds one of these.
    syntax: tuple[str, ...]
    nonce: str | None = None
    # In a frame whose sandbox gives it an opaque origin.
    is_isolated: bool = False


class Html(ResponseOracle):
    own_language = "tag|tag_?name|template|fmt|format_string"
    judges_later_pages = True
    parsers = ("html5lib", "html5lib.treebuilders.etree", "tree_sitter", "tree_sitter_javascript")

    def probes(self, harmless: Observation) -> Iterable[str]:
        yield from html_probes.anywhere()
        if has_word(page := page_of(harmless) or ""):
            yield from html_probes.for_places_in(parsed(page))

    def follow_ups(self, probe: str, seen: Observation) -> Iterable[str]:
        page = page_of(seen) or ""
        if (
            probe == html_probes.MARKUP
            and has_marker(page)
            and ('<b title="x">' in page or probe not in unescape(page))
        ):
            return html_probes.for_cleaners()
        is_converted = probe == html_probes.LINK and has_marker(page) and probe not in unquote(unescape(page))
        return html_probes.for_converters() if is_converted else ()

    def is_meant_as_syntax(self, name: str, harmless: Observation, probe: str) -> bool:
        """A sanitiser is given HTML too, but would never let a plain script through."""
        is_passed_on = re.search("html|markup", name.lower()) is not None and f"<script>{MARKER}()</script>" in probe
        return is_passed_on or super().is_meant_as_syntax(name, harmless, probe)

    def can_judge(self, seen: Observation) -> bool:
        """Text that is stored, or lost in an error, may be shown by another page."""
        shown = seen.response.body if seen.response else (seen.returned or "") * _is_markup(seen)
        return has_word(shown) and not seen.error

    def doubt(self, seen: Observation, harmless: Observation) -> str | None:
        gains = list(_new_gains(seen, harmless))
        if gains and not seen.is_navigable:
            return (
                "the page gained markup, in answer to a request that no link or form can make a victim's browser send"
            )
        if gains and not (policy := _policy_of(seen)).forbids_all_scripts:
            if policy.isolates or all(gain.is_isolated for gain in gains):
                return "the page gained markup, but a sandbox keeps its scripts from the site's origin"
            return "the page gained markup, and only its Content-Security-Policy stops our script"
        return "the input is also stored, and other pages may show it" if seen.changed_storage else None

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        for gain in _new_gains(seen, harmless) if seen.is_navigable else ():
            policy, directive = _policy_of(seen), "script-src-attr" if gain.kind == "handler" else "script-src-elem"
            if policy.allows_inline(directive, gain.nonce) and not (policy.isolates or gain.is_isolated):
                assumptions = () if seen.response else ("the returned text is served as HTML",)
                pages = (page_of(seen) or "", page_of(harmless) or "")
                return Evidence(gain.kind, f"the page gained {gain.summary}", *pages, assumptions)
        return None


def _new_gains(seen: Observation, harmless: Observation) -> Iterator[Gain]:
    page = page_of(seen)
    if page is None or not has_marker(page) or not (seen.response or _is_markup(harmless)):
        return
    if not any(was_sent(fragment, seen) for fragment in (*_CALLED, _OPENED)):
        return
    is_xml = seen.response is not None and "xml" in (seen.response.header("content-type") or "")
    sources = flagged_texts(seen)
    # The raw input itself, flagged where it is read, may be escaped in part on its way to the page.
    own = page if seen.probe in sources else only_from(page, sources)
    # A nonce differs from one response to the next.
    expected = [
        gain._replace(nonce=None) for gain in _gains((page_of(harmless) or "").replace(HARMLESS, MARKER), is_xml)
    ]
    for gain in _gains(own, is_xml):
        if gain._replace(nonce=None) not in expected and any(was_sent(fragment, seen) for fragment in gain.syntax):
            yield gain


def _is_markup(seen: Observation) -> bool:
    """Whether a function's result is meant as HTML. Plain text needs no escaping."""
    text = page_of(seen) or ""
    return seen.returns_markup or (_TAG.search(text) is not None and not _JSON_OR_MARKDOWN.search(text))


def _policy_of(seen: Observation) -> Policy:
    texts, page = seen.response.headers_named(_POLICY) if seen.response else [], page_of(seen) or ""
    tags = parsed(page).iterfind("head/meta") if _POLICY in page.lower() else ()
    return Policy(texts, (tag.get("content", "") for tag in tags if tag.get("http-equiv", "").lower() == _POLICY))


def page_of(seen: Observation) -> str | None:
    """What a browser would render as a page."""
    response = seen.response
    if response is None:
        # A function may give only the attributes, for its caller's element.
        is_attributes = _ATTRIBUTES.fullmatch(seen.returned or "") is not None
        return f"<span {seen.returned}></span>" if is_attributes else seen.returned
    media_type = (response.header("content-type") or "").partition(";")[0].strip().lower()
    is_download = (response.header("content-disposition") or "").lower().startswith("attachment")
    # The web server sends a file in place of such a body.
    is_download |= any(map(response.header, ("x-accel-redirect", "x-sendfile")))
    is_followed = 300 <= response.code < 400 and response.header("location") is not None
    if media_type not in _RENDERED_TYPES or is_download or is_followed or response.code in (204, 205, 304):
        return None
    return response.body


@functools.lru_cache(maxsize=128)
def _gains(page: str, is_xml: bool = False) -> tuple[Gain, ...]:
    if not has_marker(page) or (not is_xml and is_only_text(page)):
        return ()
    try:
        root = ElementTree.fromstring(page) if is_xml else parsed(page)
    except (ElementTree.ParseError, ValueError):
        return ()
    elements = (element for element in root.iter() if isinstance(element.tag, str))
    return tuple(gain for element in elements for gain in _gains_of(element))


def _gains_of(element: Any) -> Iterator[Gain]:
    tag = element.tag.rpartition("}")[2].lower()
    if tag == "script" and _SCRIPT_TYPES.fullmatch(element.get("type", "").strip().lower()):
        if "src" not in element.attrib and syntax.calls_marker(element.text or ""):
            yield Gain("script", "script code", _CALLED, element.get("nonce"))
    flags = element.get("sandbox") if tag == "iframe" else None
    sandbox = Sandbox() if flags is None else Sandbox.of(flags.split())
    for name, text in element.attrib.items():
        if sandbox.stops_scripts and name in ("src", "srcdoc"):
            continue
        if name.startswith("on") and syntax.calls_marker(text):
            yield Gain("handler", f"code in an `{name}` handler", _CALLED)
        elif name == _NAVIGATES.get(tag) or (tag, name) == ("a", _XLINK):
            scheme, _, rest = _NOT_IN_URL.sub("", text).partition(":")
            if scheme.lower() == "javascript" and syntax.calls_marker(unquote(rest)):
                yield Gain("url", "a `javascript:` URL", _CALLED, is_isolated=sandbox.isolates)
        elif (tag, name) == ("iframe", "srcdoc"):
            yield from (gain._replace(is_isolated=sandbox.isolates or gain.is_isolated) for gain in _gains(text))
    if is_marker(tag):
        yield Gain("element", "an element", (_OPENED,))
