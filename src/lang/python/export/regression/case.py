"""What a test sends, and how it tells a flaw."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

WORD = "orqword"  # Stands for ordinary input.
MARKER = "orqmark"  # Stands for the attacker's code, program, file or host. Nothing has this name.


@dataclass
class Answer:
    """A function's answer has no status."""

    status: int | None = None
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: str = ""
    error: str | None = None
    # In a scenario, those of all steps so far, by their numbers.
    statuses: dict[int, int | None] = field(default_factory=dict)

    def header(self, name: str) -> str:
        return next((text for key, text in self.headers if key.lower() == name), "")


@dataclass
class Trial:
    """What one input did."""

    flaw: str | None
    # Why it would not do as ordinary input.
    failure: str | None
    # The project's own mistakes, caught or not, by their kinds.
    caught: dict[str, str]
    statuses: dict[int, int | None]


class Check:
    """Recognises one kind of flaw."""

    # Tried beside the proof, so that a fix for that one input does not pass.
    variants: tuple[str, ...] = ()

    def __init__(self) -> None:
        self.noted: list[str] = []

    def install(self) -> None:
        """Runs before the project is imported."""

    def flaw(self, answer: Answer) -> str | None:
        return next(iter(self.noted), None)


@dataclass
class RegressionCase:
    entry: str
    send: Callable[[Any, str], Answer]
    check: Check
    proof: str
    ordinary: list[str]
    # The first digits of the statuses that mean success.
    succeeds_with: str = "2"
    environment: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    # Run before the project is imported, each in its folder.
    commands: list[tuple[str, list[str]]] = field(default_factory=list)
    # Errors that the project raised and caught on ordinary input even before the fix.
    tolerated: list[str] = field(default_factory=list)
