"""Reads a Content-Security-Policy, by the rules of CSP Level 3 for inline scripts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

_OVERRIDES_INLINE = ("'nonce-", "'sha256-", "'sha384-", "'sha512-", "'strict-dynamic'")


class Sandbox(NamedTuple):
    stops_scripts: bool = False
    # It gives an opaque origin, from which a script cannot read the site's pages or storage.
    isolates: bool = False

    @classmethod
    def of(cls, flags: Iterable[str]) -> Sandbox:
        """A policy's directive and a frame's attribute have the same flags."""
        allowed = set(map(str.lower, flags))
        return cls("allow-scripts" not in allowed, "allow-same-origin" not in allowed)


def _policies_in(texts: Iterable[str]) -> list[dict[str, list[str]]]:
    """The first of two like directives counts."""
    parts = ([one.split() for one in policy.split(";") if one.strip()] for text in texts for policy in text.split(","))
    return [{name.lower(): sources for name, *sources in reversed(directives)} for directives in parts]


class Policy:
    def __init__(self, headers: Iterable[str], meta_tags: Iterable[str]) -> None:
        """Every policy must allow a script. Browsers take `sandbox` only from a header."""
        sent = _policies_in(headers)
        self._policies = sent + _policies_in(meta_tags)
        self._sandboxes = [Sandbox.of(policy["sandbox"]) for policy in sent if "sandbox" in policy]

    def _sources(self, directive: str) -> list[list[str]]:
        lists: list[list[str]] = [[] for sandbox in self._sandboxes if sandbox.stops_scripts]
        for policy in self._policies:
            lists += [policy[name] for name in (directive, "script-src", "default-src") if name in policy][:1]
        return lists

    def allows_inline(self, directive: str, nonce: str | None = None) -> bool:
        """`directive` is `script-src-elem` or `script-src-attr`."""
        return all(
            f"'nonce-{nonce}'" in sources
            or (
                "'unsafe-inline'" in map(str.lower, sources)
                and not any(one.lower().startswith(_OVERRIDES_INLINE) for one in sources)
            )
            for sources in self._sources(directive)
        )

    @property
    def isolates(self) -> bool:
        return any(sandbox.isolates for sandbox in self._sandboxes)

    @property
    def forbids_all_scripts(self) -> bool:
        return any(sources in ([], ["'none'"]) for sources in self._sources("script-src-elem"))
