"""What a harness imports. These names are the runtime's whole public surface."""

from . import oracles
from .core.inputs import slot
from .core.sites import Sink, call, value
from .drivers.function import function
from .drivers.web import route
from .process.harness import Harness

__all__ = ["Harness", "Sink", "call", "function", "oracles", "route", "slot", "value"]
