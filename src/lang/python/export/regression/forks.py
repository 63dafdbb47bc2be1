"""Gives each attempt the same state to start from."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .guard import scratch

# A file that is older is as it was copied. A file system's clock may lag.
BEGAN = time.time() - 2


def in_fork(work: Callable[[], Any]) -> Any:
    """Gives what `work` returns, as JSON carries it. What it changes in memory is lost."""
    with tempfile.TemporaryFile("w+") as said:
        child = os.fork()
        if child == 0:
            try:
                said.write(json.dumps({"result": work()}))
            except BaseException as error:
                traceback.print_exc()
                said.write(json.dumps({"error": f"{type(error).__name__}: {error}"}))
            finally:
                said.flush()
                sys.stderr.flush()
                os._exit(0)
        os.waitpid(child, 0)
        said.seek(0)
        ending = json.loads(said.read() or '{"error": "its process died"}')
    if "error" in ending:
        raise RuntimeError(ending["error"])
    return ending["result"]


class SavedFiles:
    """The files of the temporary folder, among them the database."""

    def __init__(self) -> None:
        self.paths = set(Path(scratch()).rglob("*"))
        self.contents = {path: path.read_bytes() for path in self.paths if path.is_file() and not path.is_symlink()}

    def restore(self) -> None:
        for path in sorted(set(Path(scratch()).rglob("*")) - self.paths, reverse=True):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        for path, content in self.contents.items():
            if not path.exists() or (path.stat().st_mtime > BEGAN and path.read_bytes() != content):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
