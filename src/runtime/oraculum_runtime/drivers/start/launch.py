"""One way to start an application, as plain data. Paths are relative to the source root, or as the target sees them."""

from __future__ import annotations

import dataclasses
import shlex
from dataclasses import dataclass, field
from typing import Any

# In place of a subcommand: whichever of the program's own does this.
SERVE, INITIALISE, MIGRATE = "<serve>", "<initialise>", "<migrate>"
# In place of a program: take the application that the next word names, as `file.py:name`.
LOAD = "<load>"
# In place of a program: write the last word to the file that the word before it names.
WRITE = "<write>"


@dataclass
class Command:
    words: list[str]
    folder: str = ""
    environment: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        if self.words[0] == LOAD:
            return self.words[1].removesuffix(":")
        return shlex.join(word for word in self.words if word not in (SERVE, INITIALISE, MIGRATE))


@dataclass
class Launch:
    serve: Command
    # The evidence that the project is started so.
    why: str
    # Run first, each in a process of its own.
    prepare: list[Command] = field(default_factory=list)
    # The project's own commands that may make its tables and settings, if it turns out to lack them.
    initialisers: list[Command] = field(default_factory=list)
    # What the project's own script for migrating runs, if the database turns out to lack its tables.
    migrations: list[Command] = field(default_factory=list)
    # Where its image has folders of the checkout.
    mounts: dict[str, str] = field(default_factory=dict)
    # Folders outside the checkout that it uses, which are empty ones in scratch.
    outside_folders: list[str] = field(default_factory=list)
    module_folders: list[str] = field(default_factory=list)
    # Variables with made-up values: how many guesses at each have failed, or a value that its type dictates.
    made_up: dict[str, int | str] = field(default_factory=dict)
    # Modules that nothing could provide.
    stubbed_modules: list[str] = field(default_factory=list)
    lazily_annotated_files: list[str] = field(default_factory=list)
    # Files with `except A, B:`, for a Python before 3.14.
    bracketed_files: list[str] = field(default_factory=list)
    # Template tags that fail for want of built assets.
    silenced_tags: list[str] = field(default_factory=list)
    # Whether connections are refused until it is up.
    is_offline: bool = False
    # Whether the project's SQL scripts are run as soon as it opens its database, since its start needs the tables.
    runs_sql_scripts_first: bool = False
    # For an application that needs more of PostgreSQL than the private server has.
    has_postgres_stand_in: bool = False
    # What was done because a start failed without it.
    repairs: list[str] = field(default_factory=list)
    # Pages whose first request is slow, and is made before any fork.
    warm_paths: list[str] = field(default_factory=list)

    def add_repair(self, note: str, *first: Command) -> bool:
        """False if it has been made already."""
        if note in self.repairs:
            return False
        self.repairs.append(note)
        self.prepare[:0] = first
        return True

    def to_json(self) -> dict[str, Any]:
        return {"entry": str(self.serve), **dataclasses.asdict(self)}

    @staticmethod
    def from_json(data: dict[str, Any]) -> Launch:
        lists = ("prepare", "initialisers", "migrations")
        commands = {name: [Command(**one) for one in data.get(name, ())] for name in lists}
        members = {**data, **commands, "serve": Command(**data["serve"])}
        del members["entry"]
        return Launch(**members)
