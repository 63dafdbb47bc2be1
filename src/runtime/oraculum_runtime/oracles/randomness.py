"""Weak randomness, by the generator that the call really drew from."""

from __future__ import annotations

import random
from typing import Any

from ..core.observation import Observation
from ..hooks.call import Call
from .shared.base import Evidence
from .shared.observed import Observed, first_weak


class Randomness(Observed):
    def intercept(self, call: Call) -> Any:
        drawn, generator = call.proceed(), call.receiver
        record = call.record(f"{type(generator).__name__}.{getattr(call.callee, '__name__', '')}")
        if type(generator) is random.Random:
            record["weak"] = "the value was drawn from the Mersenne Twister, which can be predicted"
        return drawn

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        return first_weak(seen, "the value must be unguessable; what it is used for was not tested")
