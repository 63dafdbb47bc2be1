"""Saves and restores every service together, so that one input's data does not affect the next."""

from __future__ import annotations

from typing import Any, Protocol

from . import file_journal, mail, memory, mongo, redis, sql_engine, sqlite_state, task_results
from .servers import postgres_drivers, postgres_state, redis_state, switchboard


class Service(Protocol):
    """Something that holds the application's state. Each is a module."""

    def snapshot(self) -> Any:
        """Saves the present content, which `restore` then returns to."""

    def restore(self) -> bool:
        """Says whether anything had changed."""

    def load(self, saved: Any) -> None:
        """Returns to an earlier snapshot, which `restore` then returns to."""


# What each service saved.
Checkpoint = tuple[Any, ...]

_SERVICES: tuple[Service, ...] = (
    sqlite_state,
    postgres_state,
    redis,
    redis_state,
    mongo,
    mail,
    file_journal,
    memory,
    task_results,
)
_NOT_TABLES: dict[str, Any] = {
    "(redis)": redis_state if switchboard.REDIS in switchboard.available else redis,
    "(mongo)": mongo,
    "(files)": file_journal,
    "(memory)": memory,
    "(tasks)": task_results,
}

# In a trial of a race, where the end of one request must not end the other's transaction.
do_requests_overlap = False

_current: Checkpoint | None = None
# The state that the application starts in.
_beginning: Checkpoint | None = None


def end_request() -> None:
    """What a request has not committed, no other sees."""
    if not do_requests_overlap:
        sql_engine.end_request()
        postgres_drivers.end_request()


def snapshot() -> Checkpoint:
    global _current
    end_request()
    with switchboard.asking_once():
        _current = tuple(service.snapshot() for service in _SERVICES)
    return _current


def restore() -> bool:
    """Says whether anything had changed."""
    end_request()
    return any([service.restore() for service in _SERVICES])  # noqa: C419


def load(checkpoint: Checkpoint) -> None:
    global _current
    end_request()
    for service, saved in zip(_SERVICES, checkpoint):
        service.load(saved)
    _current = checkpoint


def begin() -> Checkpoint:
    """Takes the present state for the one that the application starts in."""
    global _beginning
    _beginning = snapshot()
    return _beginning


def return_to(checkpoint: Checkpoint | None = None) -> None:
    """Between calls, when all is as it was saved. With no checkpoint, returns to the beginning."""
    checkpoint = checkpoint or _beginning
    if checkpoint is not None and checkpoint is not _current:
        load(checkpoint)


def holds(service: str, words: set[str]) -> bool:
    """Whether one that `growth` names has any of these words."""
    text = _NOT_TABLES[service].content()
    return any(word in text for word in words)


def growth() -> dict[str, int]:
    """What has changed since the snapshot, by table or service, and how many things each has gained or lost."""
    end_request()
    gains = {name: service.growth() for name, service in _NOT_TABLES.items()}
    return {
        **sqlite_state.growth(),
        **postgres_state.growth(),
        **{name: gain for name, gain in gains.items() if gain is not None},
    }
