"""Lines of JSON to and from the parent, on descriptors that the target's prints and reads cannot touch."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from typing import Any

_FIRST_PRIVATE_DESCRIPTOR = 200


def out_of_the_way(descriptor: int) -> int:
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _FIRST_PRIVATE_DESCRIPTOR)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def send(descriptor: int, event: dict[str, Any]) -> None:
    write_all(descriptor, json.dumps(event).encode() + b"\n")


class Channel:
    def __init__(self) -> None:
        self._requests = os.fdopen(out_of_the_way(0), "rb")
        self.descriptor = out_of_the_way(1)
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        os.close(nothing)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(json.loads, iter(self._requests.readline, b""))

    def send(self, event: dict[str, Any]) -> None:
        send(self.descriptor, event)

    def close(self) -> None:
        self._requests.close()
        os.close(self.descriptor)
