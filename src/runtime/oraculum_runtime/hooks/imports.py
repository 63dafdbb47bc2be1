"""Runs a patch just after a module is first imported, without importing it ourselves."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_patches: dict[str, list[Callable[[Any], None]]] = {}


def after_import(name: str, patch: Callable[[Any], None]) -> None:
    if name in sys.modules:
        patch(sys.modules[name])
        return
    if not _patches:
        sys.meta_path.insert(0, _Finder())
    _patches.setdefault(name, []).append(patch)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in _patches else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_then_patch(module: ModuleType) -> None:
            execute(module)
            for patch in _patches[name]:
                # A release that a patch does not fit is better used as it is than not at all.
                with contextlib.suppress(AttributeError, ImportError):
                    patch(module)

        spec.loader.exec_module = execute_then_patch  # type: ignore[method-assign]
        return spec
