"""Lets a package that cannot be installed be imported.

A stub may hold a check that the real package makes, so it never lets a call pass: using one during a call is an error.
"""

from __future__ import annotations

import functools
import inspect
import sys
import tempfile
import traceback
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ..core import workspace
from ..hooks import state

_names: set[str] = set()
# A library may do without one of these, if its import fails.
_only_for_target: set[str] = set()


class NotInstalled(BaseException):
    """Not an Exception, so that no handler goes on as if the package had done its work."""


def install(names: Iterable[str], *, only_for_target: bool = False) -> None:
    """A module that can be found is never replaced."""
    (_only_for_target if only_for_target else _names).update(name.lower() for name in names)
    if (_names or _only_for_target) and not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.append(_Finder())


def _is_stubbed(name: str) -> bool:
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
    importers = (file for file in files if "importlib" not in file and file != __file__)
    return name in _names or (name in _only_for_target and workspace.is_target(next(importers, "")))


def _refuse_in_call(name: str) -> None:
    if state.is_in_call:
        raise NotInstalled(f"{name} is a stub, since its package could not be installed")


def _stub(name: str) -> Any:
    # Code catches what is named like an error.
    base = Exception if name.endswith(("Error", "Exception", "Warning")) else object
    return _Stub(name, (base,), {"_is_stub": True})


class _Stub(type):
    """A class, so that it can be called, subclassed and named in an annotation."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        _refuse_in_call(f"{cls.__name__}.{name}")
        setattr(cls, name, _stub(f"{cls.__name__}.{name}"))
        return vars(cls)[name]

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        _refuse_in_call(cls.__name__)
        if len(arguments) == 1 and not keywords and inspect.isfunction(arguments[0]):

            @functools.wraps(arguments[0])
            def decorated(*args: Any, **kwargs: Any) -> Any:
                _refuse_in_call(cls.__name__)
                return arguments[0](*args, **kwargs)

            return decorated
        return _stub(f"{cls.__name__}()")

    def __getitem__(cls, _key: Any) -> Any:
        return cls()

    def __iter__(cls) -> Iterator[Any]:
        _refuse_in_call(cls.__name__)
        return iter(())

    def __fspath__(cls) -> str:
        """At import, code often asks a package where its folders are."""
        _refuse_in_call(cls.__name__)
        return tempfile.gettempdir()

    def __or__(cls, _other: Any) -> Any:
        return cls

    __ror__ = __or__


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name.endswith("__"):
            return self._special(name)
        setattr(self, name, _stub(f"{self.__name__}.{name}"))
        return vars(self)[name]

    def _special(self, name: str) -> Any:
        if name not in ("__all__", "__version__"):
            raise AttributeError(name)
        return [] if name == "__all__" else "0.0.0"


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        is_stubbed = isinstance(sys.modules.get(parent), _Module) if parent else _is_stubbed(name.lower())
        return ModuleSpec(name, self, is_package=True) if is_stubbed else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        # Django takes an installed application's folder from here.
        module.__file__ = f"/{module.__name__}/__init__.py"
