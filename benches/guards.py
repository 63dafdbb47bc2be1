"""How many of the test project's guards are passed within the default budget, beside plain Atheris."""

from __future__ import annotations

import re

from support import HERE, bench, options

given = options(__doc__, seconds=10)
guards, targets = HERE.parent / "tests/projects/guards/app.py", HERE / "targets"
with bench(given.binary, guards, targets / "plain_guards.py", targets / "requirements.txt") as here:
    here.flag("command-injection", "app.py", "cwe-78: confirmed")
    rows = here.run("--budget", str(given.seconds))
    routes = re.findall(r"^def (\w+)", guards.read_text(), re.MULTILINE)
    passed = []
    for route, row in zip(routes, rows):
        ours, plain = row["outcome"] == "confirmed", bool(here.baseline(f"plain_guards.py {route} {given.seconds}"))
        passed.append((ours, plain))
        print(f"{route:14} oraculum {ours!s:6} plain Atheris {plain}", flush=True)
    print("of {}: oraculum {}, plain Atheris {}".format(len(passed), *map(sum, zip(*passed))))
