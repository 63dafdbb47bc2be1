"""XML external entities."""

from __future__ import annotations

import os
import threading

from ..case import MARKER, Check
from ..guard import scratch


class XxeCheck(Check):
    """The entity names a pipe of ours. Opening its other end returns only once the parser has opened it."""

    def install(self) -> None:
        path = os.path.join(scratch(), f"{MARKER}.canary")
        os.mkfifo(path)
        threading.Thread(target=self.serve, args=(path,), daemon=True).start()

    def serve(self, path: str) -> None:
        while True:
            pipe = os.open(path, os.O_WRONLY)
            self.noted.append("the parser opened the file that it named")
            os.close(pipe)
