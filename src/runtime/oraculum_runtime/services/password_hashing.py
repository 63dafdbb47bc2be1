"""Remembers password hashes, which are slow on purpose, so that a scenario can sign in at every call."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

# Each module, with its functions that give the same result for the same arguments.
FUNCTIONS = {
    "hashlib": ("pbkdf2_hmac", "scrypt"),
    "bcrypt": ("hashpw", "checkpw"),
    "argon2.low_level": ("hash_secret", "hash_secret_raw"),
}
_MAX_REMEMBERED = 64


def remember(names: tuple[str, ...], module: Any) -> None:
    for name in names:
        if hasattr(module, name):
            setattr(module, name, _remembering(getattr(module, name)))


def _remembering(real: Callable[..., Any]) -> Callable[..., Any]:
    remembered = functools.lru_cache(_MAX_REMEMBERED, typed=True)(real)

    def call(*args: Any, **kwargs: Any) -> Any:
        is_mutable = any(isinstance(one, (bytearray, memoryview)) for one in (*args, *kwargs.values()))
        return (real if is_mutable else remembered)(*args, **kwargs)

    # A partial, unlike a function, does not bind when it is stored in a class.
    return functools.update_wrapper(functools.partial(call), real)
