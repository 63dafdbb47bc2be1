"""The document in which a test's rows travel."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from .tables.schema import Row

_BYTES = "hex"


@dataclass
class Fixtures:
    """The rows that one test made without a request."""

    test: str
    rows: dict[str, list[Row]]
    # The accounts that the test signed in with: each one's table, its place among that table's rows, and our actor.
    owners: list[tuple[str, int, str]] = field(default_factory=list)
    # As `table.column`, the secrets among them that the test's requests carry.
    sent_secrets: list[str] = field(default_factory=list)

    def to_text(self) -> str:
        return json.dumps(vars(self), default=lambda data: {_BYTES: bytes(data).hex()})

    @staticmethod
    def from_text(text: str) -> Fixtures:
        fixtures = Fixtures(**json.loads(text))
        for row in (row for rows in fixtures.rows.values() for row in rows):
            row.update({name: bytes.fromhex(one[_BYTES]) for name, one in row.items() if isinstance(one, dict)})
        return fixtures
