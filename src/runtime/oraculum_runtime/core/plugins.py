"""Finds the classes that a package's files define, so that a new file needs no row in a list."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
import sys
from typing import Any


def subclasses_in(package: str, base: type) -> list[Any]:
    """The public, concrete subclasses that the package's own modules define. Sub-packages are not searched."""
    names = [f"{package}.{one.name}" for one in pkgutil.iter_modules(sys.modules[package].__path__) if not one.ispkg]
    return [
        kind
        for module in map(importlib.import_module, names)
        for name, kind in vars(module).items()
        if inspect.isclass(kind) and kind.__module__ == module.__name__ and not name.startswith("_")
        if issubclass(kind, base) and not inspect.isabstract(kind)
    ]
