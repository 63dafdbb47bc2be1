"""Reads the links and forms of an HTML page."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

_LINKS = ("href", "hx-get", "data-url", "data-href", "up-href", "data-src")
_SENDS = {"hx-post": "POST", "hx-put": "PUT", "hx-patch": "PATCH"}
_PATH_IN_SCRIPT = re.compile(r"""["'`](/[\w/.%?=&-]+)["'`]""")
_NOT_SENT = ("button", "reset", "image")


@dataclass
class Field:
    name: str
    # An input's type, or `select` or `textarea`.
    kind: str
    value: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    # Each value of a select, with its label.
    options: dict[str, str] = field(default_factory=dict)


@dataclass
class Form:
    method: str
    # None for the fields outside any form, which a script sends.
    action: str | None
    fields: list[Field] = field(default_factory=list)


@dataclass
class Page:
    links: list[str] = field(default_factory=list)
    forms: list[Form] = field(default_factory=list)
    meta: dict[str, str] = field(default_factory=dict)


def parse(text: str) -> Page:
    reader = _Reader()
    if "<" in text:
        reader.feed(text)
    reader.page.forms += [reader.loose] if reader.loose.fields else []
    reader.page.links = list(dict.fromkeys(reader.page.links))
    return reader.page


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.page = Page()
        self._form = self.loose = Form("POST", None)
        self._open: Field | None = None
        self._option: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: text or "" for name, text in attrs}
        if tag != "link":
            self.page.links += [given[name] for name in _LINKS if name in given]
        if tag == "iframe" and "src" in given:
            self.page.links.append(given["src"])
        sent = next(((method, given[name]) for name, method in _SENDS.items() if name in given), None)
        if tag == "form":
            self._form = Form(*sent or ((given.get("method") or "GET").upper(), given.get("action", "")))
            self.page.forms.append(self._form)
        elif sent:
            self.page.forms.append(Form(*sent))
        if tag == "meta" and "name" in given:
            self.page.meta[given["name"]] = given.get("content", "")
        elif tag == "option" and self._open is not None:
            self._option = given.get("value", "")
            self._open.options[self._option] = ""
            if "selected" in given:
                self._open.value = self._option
        elif tag in ("input", "button", "select", "textarea") and given.get("name") and "disabled" not in given:
            kind = (
                given.get("type", "text" if tag == "input" else "submit").lower() if tag in ("input", "button") else tag
            )
            if kind not in _NOT_SENT:
                self._form.fields.append(Field(given["name"], kind, given.get("value", ""), given))
                self._open = self._form.fields[-1] if tag in ("select", "textarea") else None

    def handle_endtag(self, tag: str) -> None:
        if tag == "form":
            self._form = self.loose
        elif tag in ("select", "textarea"):
            self._open = self._option = None

    def handle_data(self, data: str) -> None:
        if self._open is not None and self._open.kind == "textarea":
            self._open.value += data.strip()
        elif self._open is not None and self._option is not None:
            self._open.options[self._option] += data
        elif self.cdata_elem == "script":
            self.page.links += _PATH_IN_SCRIPT.findall(data)

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """Browsers take `<![` for a comment. The base class raises on what it does not know."""
        return self.parse_bogus_comment(i)
