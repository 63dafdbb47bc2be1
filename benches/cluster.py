"""The cost of a job on workers: the same short jobs here, and on a Temporal server whose workers are already up."""

from __future__ import annotations

import argparse
import json
import subprocess
import time
from pathlib import Path
from typing import Any

from support import HERE, Bench, bench, result, sarif

FUNCTIONS_IN_FILE = 100
FUNCTION = "def greet_{number}(name):\n    os.system('echo {number} ' + name)\n\n\n"


def write_findings(here: Bench, count: int) -> None:
    results = []
    for first in range(0, count, FUNCTIONS_IN_FILE):
        numbers = range(first, min(count, first + FUNCTIONS_IN_FILE))
        file = here.source / f"module_{first}.py"
        file.write_text("import os\n\n\n" + "".join(FUNCTION.format(number=number) for number in numbers))
        lines = enumerate(file.read_text().splitlines(), 1)
        results += [result("command", file.name, at) for at, line in lines if "os.system" in line]
    (here.folder / "scan.sarif").write_text(sarif(results))


def timed(binary: Path, count: int, *flags: str) -> tuple[float, list[Any]]:
    with bench(binary) as here:
        write_findings(here, count)
        started = time.monotonic()
        done = subprocess.run(here.command(*flags), capture_output=True, text=True)
        if not done.stdout:
            raise SystemExit(done.stderr)
        rows = json.loads(done.stdout)["findings"]
        return time.monotonic() - started, [(row["outcome"], len(row["violations"])) for row in rows]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/oraculum")
parser.add_argument("--temporal", required=True)
parser.add_argument("--artifacts", required=True)
parser.add_argument("--jobs", type=int, default=5000)
given = parser.parse_args()
remote, outcomes = timed(given.binary, given.jobs, "--temporal", given.temporal, "--artifacts", given.artifacts)
print(f"{given.jobs} jobs on workers: {remote:.1f} s, {outcomes.count(('confirmed', 1))} confirmed once", flush=True)
local, expected = timed(given.binary, given.jobs)
print(f"here: {local:.1f} s, with {'the same' if outcomes == expected else 'OTHER'} outcomes")
print(f"a job costs {1000 * (remote - local) / given.jobs:.0f} ms more on workers")
