"""Imports a file of the target under the name, and from the folder, that its own imports expect."""

from __future__ import annotations

import ast
import errno
import functools
import importlib
import importlib.util
import inspect
import itertools
import os
import sys
import traceback
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from ..core import workspace
from ..core.errors import Blocked, describe
from ..services import variables

_LIMITS = {
    errno.EFBIG: "the sandbox allows 256 MB for one file",
    errno.ENOSPC: "the disk that holds TMPDIR is full; free some room, or set TMPDIR",
    errno.EMFILE: "it has as many files open as it may; raise `ulimit -n`",
    errno.EACCES: "the sandbox allows no network, and no files but its copy's; point it there in oraculum.toml",
}

_MAX_NEIGHBOURS = 40

_modules: dict[str, ModuleType] = {}
_is_settled = False


def settle() -> None:
    """Stops later imports from changing the working folder, which the application has now chosen."""
    global _is_settled
    _is_settled = True


def import_path(path: Path) -> ModuleType:
    """For a server that is given a file, and leaves the working folder alone."""
    settle()
    return _import(path, enter(path))


def run_as_script(path: Path) -> None:
    """As `python file.py`, or as `python -m` if the file is part of a package and imports it so."""
    imported, levels = _imports(path)
    base = _import_base(path)
    parts = path.relative_to(base).with_suffix("").parts
    is_in_package = len(parts) > 1 and (levels > 0 or parts[0] in imported) and path.name != "manage.py"
    sys.path.insert(0, str(base if is_in_package else path.parent))
    script = sys.modules["__main__"] = ModuleType("__main__")
    script.__file__, script.__package__ = str(path), ".".join(parts[:-1]) if is_in_package else None
    if script.__package__:
        importlib.import_module(script.__package__)
    code = SourceFileLoader("__main__", str(path)).get_code("__main__")
    exec(code or "", vars(script))


def find_object(reference: str) -> Any:
    """Resolves `pkg/module.py:Class.method`."""
    file, _, name = reference.rpartition(":")
    found: Any = import_file(file)
    for part in name.split("."):
        if not hasattr(found, part):
            raise Blocked(f"{file} has no `{name}` once it is imported; choose another with `override --entry`")
        found = getattr(found, part)
    return found


def is_nested(target: str) -> bool:
    """Whether the function is inside another, and so has no name to be called by."""
    file, _, name = target.rpartition(":")
    holder: Any = import_file(file)
    for part in name.split(".")[:-1]:
        holder = getattr(holder, part, None)
        if inspect.isroutine(holder):
            return True
    return False


def is_imported(file: str) -> bool:
    return loaded(Path(workspace.root, file)) is not None


def loaded(path: Path) -> ModuleType | None:
    modules = list(sys.modules.values())
    return next((one for one in modules if getattr(one, "__dict__", {}).get("__file__") == str(path)), None)


def import_file(file: str) -> ModuleType:
    if file not in _modules:
        path = Path(workspace.root, file)
        base = enter(path)
        try:
            with variables.supplied(path.parent):
                _modules[file] = _import(path, base)
        except BaseException as error:
            raise Blocked(explain(f"importing {file}", error)) from error
    return _modules[file]


def forget_target() -> None:
    """So that its modules are all imported anew, and none keeps what a failed one gave it."""
    _modules.clear()
    for name, module in list(sys.modules.items()):
        if workspace.is_target(getattr(module, "__dict__", {}).get("__file__") or ""):
            del sys.modules[name]


def enter(path: Path) -> Path:
    """Sets the search path and the working folder for a file, and gives the folder that it is imported from."""
    base = _import_base(path)
    imported, levels = _imports(path)
    # A package's own modules would hide the libraries that they are named after.
    is_in_package = base != path.parent and (levels > 0 or path.relative_to(base).parts[0] in imported)
    is_in_package &= not any((path.parent / f"{name}.py").exists() for name in imported)
    for folder in (Path(workspace.root), Path(workspace.root, "src"), base if is_in_package else path.parent, base):
        _add_to_path(folder, first=folder == base)
    if not _modules and not _is_settled:
        os.chdir(base.parent if base.name == "src" and base != Path(workspace.root) else base)
    return base


def explain(action: str, error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if workspace.is_target(frame.filename)]
    place = f" at {workspace.relative(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    if isinstance(error, ModuleNotFoundError):
        advice = "declare the package in requirements.txt, or pass a --python that has it"
    elif isinstance(error, SyntaxError):
        advice = "pass a --python that can parse it"
    elif isinstance(error, MemoryError):
        advice = "the sandbox allows 4 GB of memory"
    elif isinstance(error, OSError) and error.errno in _LIMITS:
        advice = _LIMITS[error.errno]
    elif isinstance(error, (ImportError, AttributeError)):
        advice = "its dependencies may not fit this Python; pass the --python of an environment in which it starts"
    else:
        advice = "give it what it needs with `environment` or `setup` in oraculum.toml"
    return f"{action} failed{place} with {workspace.portable(describe(error))}; {advice}"


def _add_to_path(folder: Path, *, first: bool) -> None:
    if not folder.is_dir() or str(folder) in sys.path:
        return
    if first:
        sys.path.insert(0, str(folder))
    else:
        sys.path.append(str(folder))


def _import(path: Path, base: Path) -> ModuleType:
    parts = path.relative_to(base).with_suffix("").parts
    name = ".".join(parts[:-1] if parts[-1] == "__init__" else parts)
    if (known := loaded(path)) is not None:
        return known
    _forget_namesake(parts[0], base)
    if name and path.suffix == ".py" and "." not in "".join(parts) and parts[-1] != "__main__":
        module = importlib.import_module(name)
        if getattr(module, "__file__", None) == str(path):
            return module
    # The name is unusable, or belongs to another module.
    name = f"{name.replace('.', '_')}_target"
    spec = importlib.util.spec_from_file_location(name, path, loader=SourceFileLoader(name, str(path)))
    if spec is None or spec.loader is None:
        raise ImportError(f"{path.name} is not a Python module")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _forget_namesake(top: str, base: Path) -> None:
    """The target may be a library that the runtime has already imported for itself."""
    origin = getattr(sys.modules.get(top), "__file__", None)
    if origin and not workspace.is_target(origin) and (base / top / "__init__.py").exists():
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]


@functools.cache
def _import_base(path: Path) -> Path:
    root = Path(workspace.root)
    base = path.parent
    imported, levels = _imports(path)
    for _ in range(levels):
        base = base.parent
    while workspace.is_within(str(base), str(root)) and (base / "__init__.py").exists():
        if base == root and not levels and root.name not in imported:
            break
        base = base.parent
    for folder in (base, *base.parents):
        if (folder / "manage.py").exists() and workspace.is_within(str(folder), str(root)):
            return folder
    # A namespace package has no __init__.py, and shows only in how its modules import each other.
    if base != path.parent and workspace.is_target(str(base)):
        top = base / path.relative_to(base).parts[0]
        imported = imported.union(*(_imports(one)[0] for one in itertools.islice(top.rglob("*.py"), _MAX_NEIGHBOURS)))
    for folder in (base, *base.parents):
        is_named = folder.name in imported and not any((base / f"{folder.name}{end}").exists() for end in ("", ".py"))
        if workspace.is_target(str(folder)) and is_named:
            return folder.parent
    return base


def _imports(path: Path) -> tuple[set[str], int]:
    """The top-level names that the file imports, and how far up its relative imports go."""
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return set(), 0
    names: set[str] = set()
    levels = 0
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            levels = max(levels, node.level)
            if not node.level and node.module:
                names.add(node.module.partition(".")[0])
    return names, levels
