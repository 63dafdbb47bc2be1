"""What one call of an entry showed. It is plain data, so that another process can judge it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from . import protocol
from .markers import has_marker

Record = dict[str, Any]


@dataclass
class Response:
    status: str
    headers: list[tuple[str, str]]
    body: str

    @property
    def code(self) -> int:
        digits = self.status.strip()[:3]
        return int(digits) if digits.isdecimal() else 0

    def headers_named(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower() == name]

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name), None)


@dataclass
class Observation:
    sent: list[str] = field(default_factory=list)
    reached: bool = False
    # What the oracle captured at the sink. Each record has at least a "text".
    records: list[Record] = field(default_factory=list)
    # The values that the flagged expression took, if the sink lies elsewhere.
    flagged: list[str] | None = None
    response: Response | None = None
    returned: str | None = None
    error: str | None = None
    assumptions: list[str] = field(default_factory=list)
    # Whether the file that holds the sink was used at all.
    is_near: bool = False
    # How far from the sink the run stopped, and how much code it ran. Set only in a traced run.
    distance: int = 0
    edges: int = 0
    # Whether a link or a form could make a browser send the request that is judged.
    is_navigable: bool = True
    # Whether what a function returned is marked as HTML.
    returns_markup: bool = False
    opened_database: bool = False
    changed_storage: bool = False
    # The heads of the HTTP requests that the target sent.
    outbound: list[str] = field(default_factory=list)
    # The first lines of those that it sent before the sink ran.
    asked_first: list[str] = field(default_factory=list)
    # The heads of the mail that the flagged line sent or wrote.
    mailed: list[str] = field(default_factory=list)
    # How a stand-in may have let the input further than the real thing would.
    unfaithful: str | None = None
    # The queued tasks that workers ran.
    tasks: list[protocol.TaskStep] = field(default_factory=list)
    # What became of those that failed or were refused, by their names.
    task_troubles: dict[str, str] = field(default_factory=dict)
    # If the sink is in one of those, the file and line where that starts, and what became of it.
    sinks_task: tuple[str, int, str] | None = None
    # Why tasks were left that a real worker might have run.
    tasks_left: str | None = None
    # Filled only on replay.
    access: str | None = None
    request: str = ""
    # Whether the input went in by an earlier request than the one that is judged.
    is_stored: bool = False
    is_read_by_sender: bool = False
    trace: list[protocol.Frame] = field(default_factory=list)

    @property
    def probe(self) -> str:
        return next((text for text in self.sent if has_marker(text)), "")

    def assume(self, assumption: str) -> None:
        if assumption not in self.assumptions:
            self.assumptions.append(assumption)

    def to_text(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_text(text: str) -> Observation:
        data = json.loads(text)
        seen = Observation(**data)
        if data["response"] is not None:
            seen.response = Response(**data["response"])
        return seen


def text_of(thing: object) -> str | None:
    """The text that a value or a response object holds, or None if it holds none."""
    if isinstance(thing, str):
        return str.__str__(thing)[:]
    if isinstance(thing, (bytes, bytearray, memoryview)):
        return bytes(thing).decode("utf-8", "replace")
    if isinstance(thing, dict):
        return "".join(f"{text_of(key)}: {text_of(item)}\r\n" for key, item in thing.items())
    if isinstance(thing, (tuple, list)) and thing and all(map(_is_pair, thing)):
        return "".join(f"{text_of(name)}: {text_of(item)}\r\n" for name, item in thing)
    if isinstance(thing, (tuple, list)):
        return "\n".join(filter(None, map(text_of, thing))) or None
    if hasattr(type(thing), "__fspath__"):
        return text_of(thing.__fspath__())  # type: ignore[attr-defined]
    if hasattr(type(thing), "headerlist") and isinstance(getattr(thing, "app_iter", None), list):
        webob: Any = thing
        return f"{webob.status}\n{text_of(dict(webob.headerlist))}\n{text_of(webob.body)}"
    if hasattr(type(thing), "get_wsgi_headers"):
        response: Any = thing
        # A streamed body can be read only once, and that is the client's to do.
        body = text_of(response.get_data()) if response.is_sequence else ""
        return f"{response.status}\n{text_of(dict(response.headers))}\n{body}"
    return None


def _is_pair(thing: object) -> bool:
    """As WSGI and ASGI have headers."""
    return isinstance(thing, (tuple, list)) and len(thing) == 2 and all(isinstance(one, (str, bytes)) for one in thing)
