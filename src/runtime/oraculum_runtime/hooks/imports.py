"""Runs a patch just after a module is first imported, without importing it ourselves."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from ..core.errors import describe

# One line for each patch that failed. Proofs and the start report list them under `assumptions`.
failures: list[str] = []

_patches: dict[str, list[Callable[[Any], None]]] = {}


def after_import(name: str, patch: Callable[[Any], None]) -> None:
    if name in sys.modules:
        _apply(patch, name, sys.modules[name])
        return
    if not _patches:
        sys.meta_path.insert(0, _Finder())
    _patches.setdefault(name, []).append(patch)


def _apply(patch: Callable[[Any], None], name: str, module: ModuleType) -> None:
    """A release that the patch does not fit may still run, so its import goes on."""
    try:
        patch(module)
    except Exception as error:
        failure = f"`{name}` runs without one of oraculum's patches, which failed with {describe(error)}"
        if failure not in failures:
            failures.append(failure)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in _patches else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_then_patch(module: ModuleType) -> None:
            execute(module)
            for patch in _patches[name]:
                _apply(patch, name, module)

        spec.loader.exec_module = execute_then_patch  # type: ignore[method-assign]
        return spec
