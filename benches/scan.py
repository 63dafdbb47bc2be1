"""The time from a checkout to its verdicts: from a cold cache, from a warm one, and after an edit to one view."""

from __future__ import annotations

import argparse
import collections
import os
import shutil
import tempfile
from pathlib import Path

from support import HERE, Timed, timed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("checkout", type=Path)
parser.add_argument("scans", nargs="+", type=Path, help="the scanners' findings")
parser.add_argument("--edit", metavar="FILE:LINE", help="a view's statement of one line, from the checkout's root")
parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/oraculum")
parser.add_argument("--baseline", type=Path, help="another build, whose times and outcomes are set beside these")
parser.add_argument("--keep", type=Path, help="a new folder for the copy, the cache and the stores")
given = parser.parse_args()


def edit(source: Path) -> None:
    file, _, number = given.edit.rpartition(":")
    lines = (source / file).read_text().split("\n")
    lines[int(number) - 1] += "; pass"
    (source / file).write_text("\n".join(lines))


def measure(binary: Path, folder: Path) -> Timed:
    """Gives the warm run. It has a new store, so that it runs every finding."""
    source = shutil.copytree(given.checkout, folder / given.checkout.resolve().name, symlinks=True)
    variables = {**os.environ, "ORACULUM_CACHE_DIR": str(folder / "cache")}

    def run(name: str, store: str) -> Timed:
        flags = ["--source", source, "--output-dir", folder / store, "--format", "json"]
        done = timed([binary.resolve(), "run", *given.scans, *flags], variables)
        (folder / f"{name}.log").write_text("".join(f"{at:6.1f} {line}" for at, line in done.said))
        first = f"{done.verdicts[0]:.1f} s" if done.verdicts else "none"
        print(f"{name:7}{done.seconds:6.1f} s, {len(done.verdicts)} verdicts, first: {first}, {done.megabytes:.0f} MB")
        return done

    print(binary, flush=True)
    run("cold", "cold")
    warm = run("warm", "warm")
    if given.edit:
        edit(source)
        run("edited", "warm")
    print(dict(collections.Counter(row.get("detail") or row["outcome"] for row in warm.rows)), flush=True)
    return warm


with tempfile.TemporaryDirectory() as name:
    work = (given.keep or Path(name)).resolve()
    ours = measure(given.binary, work / "ours")
    if given.baseline:
        theirs = measure(given.baseline, work / "baseline")
        print(f"warm, it takes {ours.seconds / theirs.seconds:.2f} of the baseline's time")
        outcomes = {(row["file"], row["line"], row["rule_id"]): row["outcome"] for row in theirs.rows}
        for row in ours.rows:
            if (before := outcomes.get((row["file"], row["line"], row["rule_id"]))) != row["outcome"]:
                print(f"{row['file']}:{row['line']} was {before}, and is {row['outcome']}")
