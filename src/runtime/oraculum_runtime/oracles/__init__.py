"""Oracles recognise a flaw by parsing, or by a harmless canary. One file for each weakness."""

from __future__ import annotations

from .base import Oracle
from .code import Code
from .command import Command
from .deserialization import Pickle, Yaml
from .header import Header
from .html import Html
from .ldap import Ldap
from .log import Log
from .path import Path
from .redirect import Redirect
from .sql import Sql
from .ssrf import Ssrf
from .template import Template
from .xpath import XPath
from .xxe import Xxe

__all__ = [
    "Code",
    "Command",
    "Header",
    "Html",
    "Ldap",
    "Log",
    "Path",
    "Pickle",
    "Redirect",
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
