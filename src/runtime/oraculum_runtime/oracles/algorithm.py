"""Weak hashes and ciphers, by the object that the call really made."""

from __future__ import annotations

import re
from typing import Any

from ..core.observation import Observation
from ..hooks.call import Call
from .shared.base import Evidence
from .shared.observed import Observed, first_weak

_BROKEN = re.compile(
    r"(?<![a-z0-9])(md[245]|sha-?1|des3?|tripledes|arc[24]|rc[24]|blowfish|idea|ecb)(?![0-9]|[a-z]{2})"
)


class Algorithm(Observed):
    def intercept(self, call: Call) -> Any:
        made = call.proceed()
        names = [getattr(made, "name", None), getattr(call.callee, "__module__", None), type(made).__module__]
        described = " ".join(name for name in names if isinstance(name, str)).lower()
        record = call.record(described.partition(" ")[0])
        broken = _BROKEN.search(described)
        # HMAC with MD5 or SHA-1 is not broken, and `usedforsecurity=False` marks a checksum.
        if broken and "hmac" not in described and call.kwargs.get("usedforsecurity", True) and not call.is_project_code:
            record.update(text=broken[1], weak=f"{broken[1].upper()} really ran here")
        return made

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        return first_weak(seen, "the result protects something; what it is used for was not tested")
