"""The memory and the disk that one long search uses, ten times over its course."""

from __future__ import annotations

import json
import os
import subprocess
import time

from support import HERE, bench, megabytes_in_memory, options

SAMPLES = 10

given = options(__doc__, seconds=1200)
with bench(given.binary, HERE / "targets/with_flask.py", HERE / "targets/requirements.txt") as here:
    here.flag("sql-injection", "with_flask.py", "SELECT")
    here.run()
    command = here.command("--full-budget", "--budget", str(given.seconds))
    run = subprocess.Popen(command, env={**os.environ, "TMPDIR": str(here.folder)}, stdout=subprocess.PIPE)
    for sample in range(1, SAMPLES + 1):
        time.sleep((given.seconds - 5) / SAMPLES)
        disk = sum(path.lstat().st_blocks for path in here.folder.rglob("*")) / 2
        memory = megabytes_in_memory(str(run.pid))
        print(
            f"{sample * given.seconds / SAMPLES:6.0f} s: {memory:.0f} MB in memory, {disk:.0f} kB on disk", flush=True
        )
    print(json.loads(run.communicate()[0])["findings"][0]["reason"])
