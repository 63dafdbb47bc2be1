"""Input stored in the session, which other code will trust."""

from __future__ import annotations

from ..core.markers import has_marker
from ..core.observation import Observation
from .shared.base import Evidence
from .shared.observed import Observed


class Session(Observed):
    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        stored = next((record["text"] for record in seen.records if has_marker(record["text"])), None)
        # The value is seen just before it is stored, and the store may still raise.
        if stored is None or seen.error is not None:
            return None
        return Evidence("observed", "text that the outsider chose was stored in the session", stored, "")
