"""What the benchmarks share: a folder with a source and a scan, in which the release build is run."""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def options(description: str | None, seconds: int | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/oraculum")
    if seconds:
        parser.add_argument("--seconds", type=int, default=seconds)
    return parser.parse_args()


def place(file: str, line: int) -> dict[str, Any]:
    return {"physicalLocation": {"artifactLocation": {"uri": file}, "region": {"startLine": line}}}


def result(rule: str, file: str, line: int) -> dict[str, Any]:
    return {"ruleId": rule, "message": {"text": "Input reaches a sink."}, "locations": [place(file, line)]}


def sarif(results: list[Any]) -> str:
    return json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "bench"}}, "results": results}]})


def megabytes_in_memory(process: str) -> float:
    """With all its descendants, and shared pages counted once."""
    with suppress(OSError):
        own = re.findall(r"^Pss:\s+(\d+)", Path(f"/proc/{process}/smaps_rollup").read_text(), re.MULTILINE)
        children = (
            child for task in Path(f"/proc/{process}/task").glob("*/children") for child in task.read_text().split()
        )
        return sum(map(int, own)) / 1024 + sum(map(megabytes_in_memory, children))
    return 0


@dataclass
class Timed:
    seconds: float
    # The most that all its processes had at once.
    megabytes: float
    # Each line of its standard error, with its time.
    said: list[tuple[float, str]]
    rows: list[dict[str, Any]]

    @property
    def verdicts(self) -> list[float]:
        return [at for at, line in self.said if re.match(r"\[\d+/\d+\]", line)]


def timed(command: Sequence[str | Path], variables: Mapping[str, str] | None = None) -> Timed:
    """For a command that prints a report as JSON."""
    started, megabytes = time.monotonic(), 0.0
    with tempfile.TemporaryFile() as report, ThreadPoolExecutor() as pool:
        child = subprocess.Popen(command, env=variables, stdout=report, stderr=subprocess.PIPE, text=True)
        hearing = pool.submit(lambda: [(time.monotonic() - started, line) for line in child.stderr or ()])
        while wait([hearing], timeout=1).not_done:
            megabytes = max(megabytes, megabytes_in_memory(str(child.pid)))
        child.wait()
        seconds, said = time.monotonic() - started, hearing.result()
        report.seek(0)
        if not (content := report.read()):
            raise SystemExit("".join(line for _, line in said))
    return Timed(seconds, megabytes, said, json.loads(content)["findings"])


@dataclass
class Bench:
    binary: Path
    folder: Path

    @property
    def source(self) -> Path:
        return self.folder / "source"

    def flag(self, rule: str, file: str, text: str) -> None:
        """Writes a scan with a finding on each line of the file that holds the text."""
        lines = enumerate((self.source / file).read_text().splitlines(), 1)
        (self.folder / "scan.sarif").write_text(sarif([result(rule, file, at) for at, line in lines if text in line]))

    def command(self, *flags: str) -> list[str]:
        store = ["--source", str(self.source), "--output-dir", str(self.folder / "output")]
        return [str(self.binary), "run", str(self.folder / "scan.sarif"), *store, "--format", "json", *flags]

    def run(self, *flags: str) -> list[dict[str, Any]]:
        done = subprocess.run(self.command("--force", "--jobs", "1", *flags), capture_output=True, text=True)
        if not done.stdout:
            raise SystemExit(done.stderr)
        rows: list[dict[str, Any]] = json.loads(done.stdout)["findings"]
        return rows

    def baseline(self, command: str) -> float:
        """Runs it as a set-up command, so it gets the same sandbox and packages. It fails, with its figure."""
        settings = self.source / "oraculum.toml"
        settings.write_text(f"setup = {json.dumps(f'python {command};')}")
        try:
            reason = self.run()[0]["reason"]
        finally:
            settings.unlink()
        if not (figure := re.search(r"figure=([\d.]+)", reason)):
            raise SystemExit(reason)
        return float(figure[1])


@contextmanager
def bench(binary: Path, *sources: Path) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder:
        made = Bench(binary.resolve(), Path(folder))
        made.source.mkdir()
        for path in sources:
            shutil.copy(path, made.source)
        yield made
