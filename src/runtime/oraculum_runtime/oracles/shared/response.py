"""The base of oracles that judge what the entry gave back, once it is tied to the flagged expression."""

from __future__ import annotations

from typing import Any

from ...core.observation import Observation, text_of
from ...hooks.call import Call
from .base import RECORDED_CALL, RETURN_VALUE, Oracle


class ResponseOracle(Oracle):
    # A recorded call alone proves nothing here: later code may escape the text or change its type.
    strategies = (RETURN_VALUE, RECORDED_CALL)
    needs_victim = True

    def intercept(self, call: Call) -> Any:
        result = None
        try:
            result = call.proceed()
        finally:
            # Recorded even if the call raises: one that rejects the bare marker may accept a whole URL.
            call.record(text_of(result) or call.all_text())
        return result


def flagged_texts(seen: Observation) -> list[str]:
    return [record["text"] for record in seen.records]
