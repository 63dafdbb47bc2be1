"""Makes the process look as it would with the project installed."""

from __future__ import annotations

from typing import Any

from . import old_python, own_package, stubs

# The project's own commands: each name, and the `module:function` that it calls.
console_scripts: dict[str, str] = {}


def install(setup: dict[str, Any]) -> None:
    if setup["is_dated"]:
        old_python.install()
    console_scripts.update(own_package.install(setup["members"]))
    stubs.install(setup["stubs"], only_for_target=True)
