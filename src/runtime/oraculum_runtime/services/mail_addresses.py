"""Has our addresses, which end in `.invalid` so that they are nobody's, taken for the real ones that they stand for."""

from __future__ import annotations

from typing import Any


def allow_ours(email_validator: Any) -> None:
    """pydantic and WTForms check addresses with it."""
    reserved = getattr(email_validator, "SPECIAL_USE_DOMAIN_NAMES", ())
    email_validator.SPECIAL_USE_DOMAIN_NAMES = [name for name in reserved if name != "invalid"]
