"""Makes password hashes, which are slow on purpose, cheap enough to sign in at every call.

A new hash gets the least cost that its library allows, and is still a true one. One that was made elsewhere states its
own cost, so it is worked out in full, once.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

_MAX_REMEMBERED = 64
_LEAST_BCRYPT_ROUNDS = 4
_DJANGO_COSTS = {
    "PBKDF2PasswordHasher": {"iterations": 1},
    "BCryptSHA256PasswordHasher": {"rounds": _LEAST_BCRYPT_ROUNDS},
    "ScryptPasswordHasher": {"work_factor": 2},
    "Argon2PasswordHasher": {"time_cost": 1, "memory_cost": 64},
}
_WERKZEUG_METHODS = {"scrypt": "scrypt:128:8:1", "pbkdf2": "pbkdf2:sha256:1", "pbkdf2:sha256": "pbkdf2:sha256:1"}


def _replace(module: Any, name: str, call: Callable[..., Any]) -> None:
    # A partial, unlike a function, does not bind when it is stored in a class.
    setattr(module, name, functools.update_wrapper(functools.partial(call), getattr(module, name)))


def _patch_django(hashers: Any) -> None:
    for name, costs in _DJANGO_COSTS.items():
        for attribute, cost in costs.items() if hasattr(hashers, name) else ():
            setattr(getattr(hashers, name), attribute, cost)


def _patch_werkzeug(security: Any) -> None:
    real = security.generate_password_hash

    def generate(password: Any, method: Any = real.__defaults__[0], *args: Any, **kwargs: Any) -> Any:
        return real(password, _WERKZEUG_METHODS.get(method, method), *args, **kwargs)

    _replace(security, "generate_password_hash", generate)


def _patch_bcrypt(bcrypt: Any) -> None:
    real = bcrypt.gensalt
    _replace(bcrypt, "gensalt", lambda rounds=None, *args, **kwargs: real(_LEAST_BCRYPT_ROUNDS, *args, **kwargs))


def _patch_passlib(handlers: Any) -> None:
    for handler in vars(handlers).values():
        if isinstance(handler, type) and vars(handler).get("default_rounds"):
            handler.default_rounds = handler.min_rounds  # type: ignore[attr-defined]


def _remember(names: tuple[str, ...], module: Any) -> None:
    """For functions that give the same result for the same arguments."""
    for name in names:
        if hasattr(module, name):
            _replace(module, name, _remembering(getattr(module, name)))


def _remembering(real: Callable[..., Any]) -> Callable[..., Any]:
    remembered = functools.lru_cache(_MAX_REMEMBERED, typed=True)(real)

    def call(*args: Any, **kwargs: Any) -> Any:
        is_mutable = any(isinstance(one, (bytearray, memoryview)) for one in (*args, *kwargs.values()))
        return (real if is_mutable else remembered)(*args, **kwargs)

    return call


PATCHES: tuple[tuple[str, Callable[[Any], None]], ...] = (
    ("hashlib", functools.partial(_remember, ("pbkdf2_hmac", "scrypt"))),
    ("bcrypt", functools.partial(_remember, ("hashpw", "checkpw"))),
    ("argon2.low_level", functools.partial(_remember, ("hash_secret", "hash_secret_raw", "verify_secret"))),
    ("bcrypt", _patch_bcrypt),
    ("django.contrib.auth.hashers", _patch_django),
    ("werkzeug.security", _patch_werkzeug),
    *((f"passlib.handlers.{name}", _patch_passlib) for name in ("bcrypt", "pbkdf2", "sha2_crypt")),
)
