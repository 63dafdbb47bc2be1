"""Time from ingest through harness as a scan grows, and the memory that a 1 GB SARIF file takes."""

from __future__ import annotations

import json
import os
import subprocess
import time

from support import Bench, bench, options, place, result, sarif

VIEWS_IN_FILE = 50
VIEW = """
@app.get("/{name}")
def {name}():
    title = request.args.get("title", "")
    return str(database.execute("SELECT 1 FROM books WHERE title = '" + title + "'").fetchall())
"""
APPLICATION = "import sqlite3\nimport flask\napp = flask.Flask(__name__)\ndatabase = sqlite3.connect(':memory:')\n"


def write_source(here: Bench, findings: int) -> list[tuple[str, int]]:
    (here.source / "app.py").write_text(APPLICATION)
    places = []
    for index in range(findings // VIEWS_IN_FILE):
        views = "".join(VIEW.format(name=f"view_{index}_{inner}") for inner in range(VIEWS_IN_FILE))
        file = here.source / f"views_{index}.py"
        file.write_text(f"from app import app, database\nfrom flask import request\n{views}")
        places += [(file.name, at) for at, line in enumerate(file.read_text().splitlines(), 1) if "SELECT" in line]
    return places


def write_large_scan(here: Bench, places: list[tuple[str, int]]) -> None:
    """As CodeQL writes one: several flows to each result, with a message at every step."""
    head, tail = sarif(["results"]).split('["results"]')
    with (here.folder / "scan.sarif").open("w") as scan:
        for index, (file, line) in enumerate(places):
            steps = [
                {"location": {**place(file, line - at % 2), "message": {"text": "step " * 30}}} for at in range(47)
            ]
            flows = [{"threadFlows": [{"locations": steps[::-1]}]}] * 4
            scan.write(("," if index else f"{head}[") + json.dumps({**result("sql", file, line), "codeFlows": flows}))
        scan.write(f"]{tail}")


def measure(here: Bench, *arguments: str) -> tuple[float, float]:
    """Seconds, and the most megabytes in memory."""
    started = time.monotonic()
    child = subprocess.Popen([here.binary, *arguments], cwd=here.folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments[0]} failed")
    return time.monotonic() - started, usage.ru_maxrss / 1024


def time_to_copy(here: Bench) -> float:
    started = time.monotonic()
    subprocess.run(["cp", "-r", "output", "copy"], cwd=here.folder, check=True)
    return time.monotonic() - started


given = options(__doc__)
ingest = ("ingest", "scan.sarif", "--source", "source")
for count in (2000, 20_000):
    with bench(given.binary) as here:
        (here.folder / "scan.sarif").write_text(sarif([result("sql", *one) for one in write_source(here, count)]))
        seconds, megabytes = zip(measure(here, *ingest), measure(here, "harness"))
        copying = f"copying the store takes {time_to_copy(here):.1f} s"
        print(f"{count} findings: {sum(seconds):.1f} s, {max(megabytes):.0f} MB; {copying}", flush=True)
with bench(given.binary) as here:
    write_large_scan(here, write_source(here, 20_000))
    size = (here.folder / "scan.sarif").stat().st_size
    print("{:.2f} GB of SARIF: {:.1f} s, {:.0f} MB".format(size / 1e9, *measure(here, *ingest)))
