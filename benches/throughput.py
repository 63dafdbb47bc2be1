"""Calls a second with the oracle on, beside two plain Atheris harnesses that have none."""

from __future__ import annotations

from support import HERE, bench, options

given = options(__doc__, seconds=10)
print(f"{'':10}{'oraculum':>10}{'client':>10}{'direct':>10}{'x client':>10}{'of direct':>11}")
for kind in ("flask", "django", "fastapi", "page", "function"):
    files = (HERE / "targets" / name for name in (f"with_{kind}.py", "plain_atheris.py", "requirements.txt"))
    with bench(given.binary, *files) as here:
        rule, text = ("xss", "<!doctype") if kind == "page" else ("sql-injection", "SELECT")
        here.flag(rule, f"with_{kind}.py", text)
        (row,) = here.run("--full-budget", "--budget", str(given.seconds))
        if "input arrived" not in row["reason"]:
            raise SystemExit(row["reason"])
        ours = row["executions"] / given.seconds
        client, direct = (
            here.baseline(f"plain_atheris.py {kind} {way} {given.seconds}") for way in ("client", "direct")
        )
        print(
            f"{kind:10}{ours:10.0f}{client:10.0f}{direct:10.0f}{ours / client:10.1f}{ours / direct:11.0%}", flush=True
        )
