"""One request that a test made, and what came of it."""

from __future__ import annotations

from dataclasses import dataclass, field

from .goals import Lines

_MAX_REPLY_BYTES = 200_000


@dataclass
class Exchange:
    method: str
    path: str
    query: str
    # By their names in lower case.
    headers: dict[str, str]
    body: bytes = b""
    status: int = 0
    location: str = ""
    reply: bytes = b""
    lines: Lines = field(default_factory=dict)
    # The key of the account that the framework took the sender for, if it says.
    account: str | None = None
    # None if the framework does not say.
    is_signed_in: bool | None = None
    is_administrator: bool = False

    def add_to_reply(self, chunk: bytes) -> None:
        """Only its start is searched for ids."""
        if len(self.reply) < _MAX_REPLY_BYTES:
            self.reply += chunk
