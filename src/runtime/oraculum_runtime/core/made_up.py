"""Secrets that this process makes up for the target, and that no outsider could know."""

from __future__ import annotations

import re
import secrets

_SIGN_LENGTH = 16
_POSSIBLE_SIGN = re.compile(f"(?=([0-9a-f]{{{_SIGN_LENGTH}}}))")

# How each secret begins. A column may hold only that much of it.
_signs: set[str] = set()


def secret(digits: int = 64) -> str:
    text = secrets.token_hex(digits)[:digits]
    _signs.add(text[:_SIGN_LENGTH])
    return text


def secrets_in(text: str) -> set[str]:
    return _signs.intersection(_POSSIBLE_SIGN.findall(text))
