"""What the web driver needs from a framework."""

from __future__ import annotations

import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...core.inputs import Slot, Value
from ...core.observation import Response
from ..http import Request
from ..session import Session

ANY_PATH = "<path:path>"
VERBS = ("POST", "PUT", "PATCH", "GET", "DELETE")


@dataclass
class Route:
    # In Flask's form, such as `/books/<int:number>`, whatever the framework.
    path: str
    methods: tuple[str, ...]
    handler: Any
    # Slots that the route declares, each with a value that it accepts.
    declared: dict[Slot, Value] = field(default_factory=dict)
    # Values that every request to it must hold, such as a GraphQL query.
    fixed: dict[Slot, Value] = field(default_factory=dict)


class Application(ABC):
    # The framework's application classes, as `package.Class`. The class may be in any module below that package.
    drives: tuple[str, ...] = ()
    # Whether `discovering` finds the slots. If not, they are read from the code that runs.
    watches_request = False
    # Whether `credentials` gives an account with all that signing up would give.
    makes_whole_accounts = False
    # Whether a request starts an event loop, which no fork could then share.
    runs_event_loop = False

    def __init__(self, application: Any) -> None:
        self.application = application
        self.assumptions: list[str] = []
        # Set by `start` when the application's own start-up handler has added routes.
        self.has_new_routes = False

    @staticmethod  # noqa: B027
    def install_patches() -> None:
        """Runs once before the target is imported, for `after_import` and `handover.replace`."""

    def routes(self) -> list[Route]:
        """Without a table of routes, the path is one more input."""
        return [Route(ANY_PATH, ("GET", "POST"), None, {Slot("path", "path"): Value("/")})]

    def unlisted_pages(self) -> list[str]:
        """Where a crawl can enter the parts that `routes` leaves out."""
        return []

    def layers(self) -> list[Any]:
        """The framework's objects that it serves."""
        return [self.application]

    def start(self) -> None:  # noqa: B027
        """What a server does in each of its workers before the first request."""

    def with_csrf_token(self, request: Request) -> Request:
        """Adds the token and headers that the framework demands of every form, where any client can make them up."""
        return request

    @abstractmethod
    def send(self, request: Request) -> Response: ...

    def discovering(self, note: Callable[[Slot], None]) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def credentials(self, *, is_administrator: bool) -> Session | None:
        """A new user's session, if the framework itself can make one."""
        return None


def from_braces(path: str) -> str:
    """`/books/{number:int}` as `/books/<int:number>`."""
    return re.sub(
        r"\{(\w+)(?::(\w+)(?:\(.*?\))?|:(?:[^{}]|\{.*?\})*)?\}",
        lambda match: f"<{match[2]}:{match[1]}>" if match[2] else f"<{match[1]}>",
        path,
    )


def methods_of(handler: Any, prefix: str = "") -> tuple[str, ...]:
    return tuple(verb for verb in VERBS if hasattr(handler, prefix + verb if prefix else verb.lower()))
