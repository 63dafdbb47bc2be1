"""Oracles recognise a flaw by parsing, or by a harmless canary. One file for each weakness."""

from __future__ import annotations

from .algorithm import Algorithm
from .code import Code
from .command import Command
from .cookie import HttpOnlyCookie, SecureCookie
from .deserialization import Pickle, Yaml
from .header import Header
from .html import Html
from .ldap import Ldap
from .log import Log
from .nosql import Nosql
from .option import Option
from .path import Path
from .race import Race
from .randomness import Randomness
from .redirect import Redirect
from .regex import PolynomialRegex, Regex
from .session import Session
from .shared.base import Oracle
from .sql import Sql
from .ssrf import Ssrf
from .template import Template
from .timing import Timing
from .xml_bomb import XmlBomb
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
    "Nosql",
    "Option",
    "Path",
    "Pickle",
    "PolynomialRegex",
    "Race",
    "Randomness",
    "Redirect",
    "Regex",
    "SecureCookie",
    "Session",
    "Sql",
    "Ssrf",
    "Template",
    "Timing",
    "XPath",
    "XmlBomb",
    "Xxe",
    "Yaml",
]


def named(name: str, strategy: str) -> Oracle:
    if name not in __all__:
        raise ValueError(f"there is no oracle named {name!r}")
    oracle: Oracle = globals()[name](strategy=strategy)
    return oracle
