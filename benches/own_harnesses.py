"""The branches of a C library that `explore` covers, beside its own harnesses under plain libFuzzer, on a core each."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from support import HERE

# Without ASan, which cannot start where a project's build runs. That only makes them faster.
KINDS = {"fuzz": ["-O2", "-fsanitize=fuzzer"], "count": ["-fprofile-instr-generate", "-fcoverage-mapping"]}
COUNTER = HERE.parent / "src/lang/c/runner/support/counting.c"
# A build has three steps, of up to four minutes each. The last also counts, which can take a minute.
SHARES = (0.37, 0.37, 0.26)
MAX_SECONDS = 600

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("checkout", type=Path)
parser.add_argument("--harness", nargs="+", required=True, help="from the checkout's root; several share the time")
parser.add_argument("--seeds", required=True, help="a folder, from the checkout's root")
parser.add_argument("--dictionary", help="a file, from the checkout's root")
parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/oraculum")
parser.add_argument("--seconds", type=int, default=600, help=f"at most {MAX_SECONDS}")
given = parser.parse_args()
if given.seconds > MAX_SECONDS:
    parser.error(f"--seconds may be at most {MAX_SECONDS}")


def run(folder: Path, *command: object, cache: str = "cache") -> str:
    variables = {**os.environ, "ORACULUM_CACHE_DIR": str(work / cache)}
    done = subprocess.run(list(map(str, command)), cwd=folder, env=variables, capture_output=True, text=True)
    # `explore` ends with 1 if it has found a flaw.
    if done.returncode and not (done.returncode == 1 and "explore" in command):
        raise SystemExit(done.stderr)
    return done.stdout


def described(source: Path, cache: str) -> Any:
    run(work, given.binary.resolve(), "up", "--lang", "c", "--source", source, cache=cache)
    (description,) = (work / cache / "libraries").iterdir()
    return json.loads(description.read_text())


def build(recipe: Any) -> None:
    """With the files and flags that `explore` takes. None of the library's code runs here."""
    for name, text in recipe.get("generated", {}).items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_text(text)
    links = [f"-l{name}" for name in [*recipe["links"], "m"]]
    for kind, flags in KINDS.items():
        objects = [work / f"{kind}{index}.o" for index in range(len(recipe["units"]))]
        for unit, made in zip(recipe["units"], objects):
            run(copy, "clang", "-w", *flags, *unit["flags"], "-c", "-x", "c", unit["file"], "-o", made)
        for index, name in enumerate(given.harness):
            # A single header's code is among the objects already.
            (copy / name).write_text(re.sub(r"#\s*define\s+\w+_IMPLEMENTATION\b.*", "", (copy / name).read_text()))
            files = [name, *objects, *([COUNTER] if kind == "count" else [])]
            run(copy, "clang", "-w", *flags, *recipe["flags"], *files, *links, "-o", plain / f"{kind}-{index}")


def fuzz() -> str:
    """They run as the build of a one-line library, and so in the sandbox. Their counts come back as a header of it."""
    for index in range(len(given.harness)):
        shutil.copytree(copy / given.seeds, plain / f"corpus-{index}")
    (plain / "dictionary").write_text((copy / given.dictionary).read_text() if given.dictionary else "# none\n")
    shutil.copy(HERE / "targets/plain_libfuzzer.sh", plain)
    first, second, last = (f"sh plain_libfuzzer.sh {round(given.seconds * one / len(given.harness))}" for one in SHARES)
    (plain / "configure").write_text(f"#!/bin/sh\n{first}\n")
    (plain / "Makefile").write_text(f"libone.a: one.o\n\t$(AR) rc $@ $^\n\t{second}\ninstall:\n\t{last} count\n")
    (plain / "one.h").write_text("int one(void);\n")
    (plain / "one.c").write_text("int one(void) { return 1; }\n")
    library = described(plain, "plain-cache")
    generated: dict[str, str] = library["recipe"].get("generated", {})
    if len(generated.get("seconds.h", "").split()) != len(SHARES):
        raise SystemExit(f"the library's own harnesses did not have all their time: {library['notices']}")
    return generated["profile.h"]


def covered(library: Any, profile: str) -> tuple[int, int]:
    (work / "profile").write_text(profile)
    run(work, "llvm-profdata", "merge", "-o", "merged", "profile")
    holding = {one["file"] for one in library["definitions"] if one["is_function"]}
    files = holding & {unit["file"] for unit in library["recipe"]["units"]} or holding
    table = run(
        copy, "llvm-cov", "report", "-show-functions", f"-instr-profile={work}/merged", plain / "count-0", *files
    )
    totals = [row.split() for row in table.splitlines() if row.startswith("TOTAL")]
    total, missed = (sum(int(row[column]) for row in totals) for column in (-3, -2))
    return total - missed, total


with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
    work, checkout = Path(name).resolve(), given.checkout.resolve()
    copy, plain = work / "copy", work / "plain"
    shutil.copytree(checkout, copy, ignore=shutil.ignore_patterns(".git"))
    plain.mkdir()
    description = described(checkout, "cache")
    build(description["recipe"])
    fuzzing = pool.submit(fuzz)
    flags = ["--lang", "c", "--source", checkout, "--budget", given.seconds, "--jobs", 1, "--format", "json"]
    report = json.loads(run(work, given.binary.resolve(), "explore", *flags))
    ours = report["coverage"]["branches"]
    print(f"oraculum           {ours['covered']} of {ours['total']} branches", flush=True)
    theirs, total = covered(description, fuzzing.result())
    print(f"its own harnesses  {theirs} of {total} branches\nratio {ours['covered'] / theirs:.2f}")
    for finding in report["findings"]:
        print("reported:", finding["reason"])
