"""Runs a case in a process of its own, on a temporary copy of the project."""

from __future__ import annotations

import functools
import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .case import WORD, Answer, RegressionCase, Trial
from .guard import PROGRAMS, confine, scratch

NOT_COPIED = (".git", ".env", "__pycache__", "node_modules", ".tox", ".nox")
NOT_COPIED_IF_HOLDING = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "verification_results")
# On ordinary input these mean that the code is wrong, even if a handler hides them.
MISTAKES = ("NameError", "TypeError", "AttributeError", "ImportError", "ProgrammingError", "OperationalError")


def examine(case: RegressionCase) -> dict[str, Any]:
    """Gives `flaws`, each an input and what it did, and `broken`, why ordinary input fails."""
    file = case.entry.rpartition(":")[0]
    places = [*Path(__file__).resolve().parents, Path.cwd(), *Path.cwd().parents]
    root = next((place for place in places if (place / file).is_file()), None)
    assert root is not None, f"{file} was not found; keep this test in the project, or run pytest there"

    def left_out(folder: str, names: list[str]) -> list[str]:
        signs = NOT_COPIED_IF_HOLDING
        return [one for one in names if one in NOT_COPIED or any(os.path.exists(f"{folder}/{one}/{s}") for s in signs)]

    with tempfile.TemporaryDirectory() as made:
        folder = os.path.realpath(made)
        # Deep down, so that a path which escapes the project stays in the temporary folder.
        copy = Path(folder, "a", "b", "c", root.name)
        shutil.copytree(root, copy, symlinks=True, ignore=left_out)
        environment = {"PATH": os.defpath, "HOME": folder, "TMPDIR": folder, "PYTHONUTF8": "1"}
        environment.update({name: text.replace("/$SCRATCH", folder) for name, text in case.environment.items()})
        environment.update(REGRESSION_SCRATCH=folder, PYTHONPATH=os.pathsep.join(filter(None, sys.path)))
        command = [sys.executable, "-B", os.path.abspath(__file__), "--inside"]
        done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, timeout=300, check=False)
        written = Path(folder, "result.json")
        if not written.exists():
            last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            sys.stderr.write(done.stderr.decode(errors="replace"))
            return {"flaws": [], "broken": f"the project did not start: {last_words}", "caught": []}
        result: dict[str, Any] = json.loads(written.read_text())
        return result


def load(entry: str) -> Any:
    """`file.py:name`, imported as the project's own code would import it."""
    file, _, name = entry.rpartition(":")
    root, path = Path.cwd(), Path(file).resolve()
    base = path.parent
    while (base / "__init__.py").exists() and base != root.parent:
        base = base.parent
    sys.path[:0] = [str(base), str(root), str(root / "src")]
    os.chdir(root if base == root.parent else base.parent if base.name == "src" else base)
    module = importlib.import_module(".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__"))
    return module if name == "ROOT_URLCONF" else getattr(module, name)


ERRORS: list[tuple[str, BaseException]] = []  # Each exception, caught or not, with the file that it passed.


def trace_errors(frame: Any, event: str, argument: Any) -> Any:
    frame.f_trace_lines = False
    if event == "exception":
        ERRORS.append((frame.f_code.co_filename, argument[1]))
    return trace_errors


def attempt(case: RegressionCase, target: Any, text: str) -> Trial:
    for seen in (case.check.noted, PROGRAMS, ERRORS):
        seen.clear()
    sys.settrace(trace_errors)
    try:
        answer = case.send(target, text.replace("/$SCRATCH", scratch()))
    except Exception as error:
        answer = Answer(error=f"{type(error).__name__}: {error}")
    finally:
        sys.settrace(None)
    own = [error for file, error in ERRORS if file.startswith(scratch())]
    caught = {type(error).__name__: repr(error) for error in own if type(error).__name__ in MISTAKES}
    failure = answer.error
    if not failure and answer.status and str(answer.status)[0] not in case.succeeds_with:
        failure = f"status {answer.status}"
    if failure and answer.status and own:
        failure += f" after {own[-1]!r}"
    return Trial(case.check.flaw(answer), failure, caught, answer.statuses)


def in_one_call(prepare: Callable[[Any], Any]) -> Callable[[RegressionCase], Callable[[str], Trial]]:
    return lambda case: functools.partial(attempt, case, prepare(load(case.entry)))


def examine_here(case: RegressionCase, start: Callable[[RegressionCase], Callable[[str], Trial]]) -> dict[str, Any]:
    tried = start(case)
    failures: list[str] = []
    for text in case.ordinary:
        usual = tried(text)
        if not usual.failure:
            break
        failures.append(f"{text!r} gave {usual.failure}")
    hidden = [f"it hid {error}" for name, error in usual.caught.items() if name not in case.tolerated]
    broken = failures if len(failures) == len(case.ordinary) else hidden
    # Both bare and inside whatever a guard may require around the word.
    variants = [form.replace(WORD, text) for form in (case.ordinary[0], WORD) for text in case.check.variants]
    flaws = [(text, tried(text).flaw) for text in dict.fromkeys([case.proof, *variants])]
    return {
        "flaws": [(text, flaw) for text, flaw in flaws if flaw],
        "broken": "; ".join(broken) or None,
        "caught": sorted(usual.caught) if broken is hidden else [],
        "statuses": usual.statuses,
    }


def main(case: RegressionCase, work: Callable[[RegressionCase], dict[str, Any]]) -> None:
    if "--inside" not in sys.argv:
        print(json.dumps(examine(case)))
        return
    try:
        case.check.install()
        confine()
        for folder in case.folders:
            os.makedirs(folder.replace("/$SCRATCH", scratch()), exist_ok=True)
        threading.settrace(trace_errors)
        Path(scratch(), "result.json").write_text(json.dumps(work(case)))
    except BaseException:
        traceback.print_exc()
    sys.stderr.flush()
    # The project may have left threads that would never end.
    os._exit(0)
