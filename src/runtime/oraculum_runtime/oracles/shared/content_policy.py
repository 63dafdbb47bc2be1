"""Reads a Content-Security-Policy, by the rules of CSP Level 3 for inline scripts."""

from __future__ import annotations

from collections.abc import Iterable

_OVERRIDES_INLINE = ("'nonce-", "'sha256-", "'sha384-", "'sha512-", "'strict-dynamic'")


class Policy:
    def __init__(self, texts: Iterable[str]) -> None:
        """Every policy must allow a script. In each, the first of two like directives counts."""
        parts = (
            [one.split() for one in policy.split(";") if one.strip()] for text in texts for policy in text.split(",")
        )
        self._policies = [{name.lower(): sources for name, *sources in reversed(directives)} for directives in parts]

    def _sources(self, directive: str) -> list[list[str]]:
        lists: list[list[str]] = []
        for policy in self._policies:
            if "allow-scripts" not in policy.get("sandbox", ["allow-scripts"]):
                lists.append([])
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
    def forbids_all_scripts(self) -> bool:
        return any(sources in ([], ["'none'"]) for sources in self._sources("script-src-elem"))
