"""Lines of JSON to and from the parent, on descriptors that the target's prints and reads cannot touch."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

_FIRST_PRIVATE_DESCRIPTOR = 200


def private_copy(descriptor: int) -> int:
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _FIRST_PRIVATE_DESCRIPTOR)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def send(descriptor: int, event: Mapping[str, object]) -> None:
    write_all(descriptor, json.dumps(event).encode() + b"\n")


class Channel:
    def __init__(self) -> None:
        self._requests = os.fdopen(private_copy(0), "rb")
        self.descriptor = private_copy(1)
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        os.close(nothing)

    def __iter__(self) -> Iterator[Any]:
        """The requests, whose types `core.protocol` gives."""
        return map(json.loads, iter(self._requests.readline, b""))

    def send(self, event: Mapping[str, object]) -> None:
        send(self.descriptor, event)

    def close(self) -> None:
        self._requests.close()
        os.close(self.descriptor)
