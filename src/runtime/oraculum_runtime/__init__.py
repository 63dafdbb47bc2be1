"""What a harness imports. These names are the runtime's whole public surface."""

from . import oracles
from .drivers.function import function
from .drivers.web import route
from .harness import Harness
from .inputs import slot
from .sites import Sink, call, value

__all__ = ["Harness", "Sink", "call", "function", "oracles", "route", "slot", "value"]
