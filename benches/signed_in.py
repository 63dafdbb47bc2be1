"""Calls a second on a signed-in page of a Django project, beside a direct call of it with no oracle."""

from __future__ import annotations

import argparse
import shutil
import subprocess
from pathlib import Path

from support import HERE, bench, result, sarif

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("checkout", type=Path, help="with the folders that its SQLite files go in")
parser.add_argument("--wsgi", required=True, metavar="MODULE", help="the one that holds `application`")
parser.add_argument("--page", required=True, help="its address, ending in a parameter and `=`")
parser.add_argument("--shown", required=True, metavar="FILE:LINE", help="where a template shows that parameter")
parser.add_argument("--seconds", type=int, default=30)
parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/oraculum")
given = parser.parse_args()

with bench(given.binary, HERE / "targets/plain_signed_in.py") as here:
    shutil.copytree(given.checkout, here.source, symlinks=True, dirs_exist_ok=True)
    file, _, line = given.shown.rpartition(":")
    (here.folder / "scan.sarif").write_text(sarif([result("xss", file, int(line))]))
    (here.folder / "request").write_text(f"GET {given.page}§word§\n")
    for command in ("ingest scan.sarif --source source", "override --finding-id 0 --request request --actor user"):
        subprocess.run([here.binary, *command.split()], cwd=here.folder, check=True, capture_output=True)
    (row,) = here.run("--full-budget", "--budget", str(given.seconds))
    if "input arrived" not in row["reason"]:
        raise SystemExit(row["reason"])
    ours = row["executions"] / given.seconds
    direct = here.baseline(f"plain_signed_in.py {given.wsgi} '{given.page}' {given.seconds}")
    print(f"oraculum {ours:.0f}, direct {direct:.0f}: {ours / direct:.0%}")
