"""Who our user is."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterator

from ..core.markers import FOUNDER, OWN_LOGINS

USER = OWN_LOGINS[0]
PASSWORD = "Harmless-passphrase-1"
ADMINISTRATOR = "admin"
# The names of the accounts that the operator makes, by actor.
NAMES = {"user": USER, "other": "neighbour", "admin": ADMINISTRATOR}


def address_of(name: str) -> str:
    return f"{name}@mail.invalid"


OWN_TEXTS = frozenset({PASSWORD, *(form for name in (FOUNDER, *NAMES.values()) for form in (name, address_of(name)))})


def password_hashes() -> Iterator[str | bytes]:
    """Our password in the forms that applications store, by the libraries that this one has imported."""
    if security := sys.modules.get("werkzeug.security"):
        yield security.generate_password_hash(PASSWORD, "pbkdf2:sha256:1")
    if bcrypt := sys.modules.get("bcrypt"):
        hashed = bcrypt.hashpw(PASSWORD.encode(), bcrypt.gensalt(4))
        yield from (hashed.decode(), hashed)
    yield PASSWORD
    yield from (hashlib.new(name, PASSWORD.encode()).hexdigest() for name in ("md5", "sha1", "sha256", "sha512"))
