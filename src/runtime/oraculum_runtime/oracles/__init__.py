"""Oracles recognise a flaw by parsing, or by a harmless canary. One file for each weakness."""

from __future__ import annotations

from .algorithm import Algorithm
from .base import Oracle
from .code import Code
from .command import Command
from .cookie import HttpOnlyCookie, SecureCookie
from .deserialization import Pickle, Yaml
from .header import Header
from .html import Html
from .ldap import Ldap
from .log import Log
from .path import Path
from .randomness import Randomness
from .redirect import Redirect
from .regex import Regex
from .session import Session
from .sql import Sql
from .ssrf import Ssrf
from .template import Template
from .xpath import XPath
from .xxe import Xxe

__all__ = [
    "Algorithm",
    "Code",
    "Command",
    "Header",
    "Html",
    "HttpOnlyCookie",
    "Ldap",
    "Log",
    "Path",
    "Pickle",
    "Randomness",
    "Redirect",
    "Regex",
    "SecureCookie",
    "Session",
    "Sql",
    "Ssrf",
    "Template",
    "XPath",
    "Xxe",
    "Yaml",
]


def named(name: str, strategy: str) -> Oracle:
    if name not in __all__:
        raise ValueError(f"there is no oracle named {name!r}")
    oracle: Oracle = globals()[name](strategy=strategy)
    return oracle
