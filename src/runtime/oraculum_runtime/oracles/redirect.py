"""Open redirect, by resolving the Location header, or a refresh, with a WHATWG URL parser, as a browser does."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..core.markers import PROBE_HOST, is_probe_host
from ..core.observation import Observation
from .html import page_of
from .shared.base import Evidence
from .shared.html_text import parsed
from .shared.response import ResponseOracle

_FOLLOWED = (301, 302, 303, 307, 308)
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;, ]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
# `https:host` is relative on one scheme and absolute on the other, so both must lead away.
_SITES = ("http://site.invalid/page", "https://site.invalid/page")


class Redirect(ResponseOracle):
    parsers = ("ada_url", "html5lib")

    def probes(self, harmless: Observation) -> Iterable[str]:
        starts = ("https://", "//", "/", "", "///", "/\\", "\\\\", "/\t/", " //", "HTTPS://", "@", ".", "https:///")
        return (*(f"{start}{PROBE_HOST}/" for start in starts), PROBE_HOST, f"{PROBE_HOST}#", f"{PROBE_HOST}\\@")

    def can_judge(self, seen: Observation) -> bool:
        return _location(seen) is not None

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        location, usual = _location(seen), _location(harmless)
        if (
            location is None
            or not _leaves(location)
            or not any(PROBE_HOST in row["text"].lower() for row in seen.records)
        ):
            return None
        assumptions = () if seen.response else ("the returned text is used as a redirect's address",)
        return Evidence("host", f"a browser would leave for {PROBE_HOST}", location, usual or "", assumptions)


def _location(seen: Observation) -> str | None:
    if seen.response is None:
        return seen.returned
    if seen.response.code in _FOLLOWED:
        return seen.response.header("location")
    page = page_of(seen) or ""
    delay = seen.response.header("refresh") or (_refresh_in(page) if "refresh" in page.lower() else None)
    match = _REFRESH.match(delay or "")
    return match[1] if match else None


def _refresh_in(page: str) -> str | None:
    tags = parsed(page).iter("meta")
    return next((tag.get("content") for tag in tags if tag.get("http-equiv", "").lower() == "refresh"), None)


def _leaves(location: str) -> bool:
    from ada_url import URL

    try:
        addresses = [URL(location, site) for site in _SITES]
    except ValueError:
        return False
    return all(url.protocol in ("http:", "https:") and is_probe_host(url.hostname) for url in addresses)
