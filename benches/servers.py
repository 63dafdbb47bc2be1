"""What the private PostgreSQL costs on 100 tables: restoring after a call, and a warm start."""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import time

from support import HERE, Bench, bench, options

MODELS = """from django.db import models
for number in range(100):
    type(f"t{number}", (models.Model,), {"__module__": __name__, "name": models.TextField(unique=True)})
"""


def warm_start_seconds(here: Bench, servers: str) -> float:
    times = []
    for _ in range(6):
        started = time.perf_counter()
        command = [str(here.binary), "up", "--source", str(here.source), "--format", "json"]
        done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "ORACULUM_SERVERS": servers})
        times.append(time.perf_counter() - started)
        (application,) = json.loads(done.stdout)["applications"]
        if application["answers"][0]["status"] != 200 or bool(application["services"][0]["version"]) == bool(servers):
            raise SystemExit(done.stdout)
    return statistics.median(times[1:])


given = options(__doc__)
with bench(given.binary, HERE / "targets/restoring.py") as here:
    (here.source / "requirements.txt").write_text("psycopg[binary]\n")
    (here.source / "target.py").write_text("import os\ndef run(word):\n    os.system(word)\n")
    (here.source / "oraculum.toml").write_text('setup = "python restoring.py"')
    here.flag("command-injection", "target.py", "os.system")
    reason = here.run()[0]["reason"]
    if not (found := re.search(r"figures=([\w.,]+)", reason)):
        raise SystemExit(reason)
    *figures, is_identical = found[1].split(",")
    print(f"{'milliseconds':36}{'median':>8}{'99th':>8}")
    for at, name in enumerate(("SELECT 1", "restore after a call that only read", "restore after a call that wrote")):
        print(f"{name:36}{figures[2 * at]:>8}{figures[2 * at + 1]:>8}")
    print(f"rows, their order and sequences are identical after 1,000 restores of each kind: {is_identical}")

with bench(given.binary) as here:
    (here.source / "wsgi.py").write_text((HERE / "targets/with_tables.py").read_text())
    (here.source / "requirements.txt").write_text("django\npsycopg[binary]\n")
    (here.source / "shop").mkdir()
    (here.source / "shop/__init__.py").touch()
    (here.source / "shop/models.py").write_text(MODELS)
    real, stand_in = warm_start_seconds(here, ""), warm_start_seconds(here, "none")
    print(f"a warm `up` takes {real:.2f} s, and {stand_in:.2f} s with SQLite: {real - stand_in:.2f} s more")
