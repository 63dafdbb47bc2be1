"""Where the copy of the source lies, and the scratch folder around it."""

from __future__ import annotations

import os

from .markers import SCRATCH

root = os.getcwd()
scratch = root


def configure(source_root: str, scratch_root: str) -> None:
    global root, scratch
    root, scratch = os.path.realpath(source_root), os.path.realpath(scratch_root)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_target(filename: str) -> bool:
    return filename.startswith(root + "/")


def relative(filename: str) -> str:
    return filename[len(root) + 1 :]


def portable(text: str) -> str:
    """The text without this run's folder names, which mean nothing to a reader."""
    return text.replace(root, "/$SOURCE").replace(scratch, SCRATCH)


def printable(text: str) -> str:
    """Portable, and with lone surrogates escaped, since the binary reads only valid UTF-8."""
    return portable(text).encode("utf-8", "backslashreplace").decode()
