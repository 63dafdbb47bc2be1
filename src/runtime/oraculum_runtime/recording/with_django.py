"""Runs tests with Django's runner, taking over from whichever of the project's scripts starts it."""

from __future__ import annotations

import importlib
import itertools
import os
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core import workspace
from ..hooks.imports import after_import
from . import django_databases
from .requests import RequestRecorder


class Finished(BaseException):
    """Leaves the project's script once the tests have run."""


def take_over(recorder: RequestRecorder) -> None:
    def patch(module: Any) -> None:
        module.DiscoverRunner.run_tests = lambda runner, *_, **__: _run(runner, recorder)

    after_import("django.test.runner", patch)


def _run(runner: Any, recorder: RequestRecorder) -> None:
    from django.db import connections

    runner.interactive, runner.parallel, runner.verbosity = False, 0, 0
    runner.setup_test_environment()
    runner.setup_databases()
    restorers = [django_databases.saved(database) for database in connections.all()]
    for batch in recorder.batches(lambda file: _collect(file, recorder)):
        for _, tests in itertools.groupby(sorted(batch, key=lambda test: type(test).__name__), type):
            unittest.TestSuite(tests).run(_Result(recorder))
            # A TransactionTestCase empties the tables, and with them what the migrations put there.
            for restore in restorers:
                restore()
    raise Finished


def _module_name(file: str) -> str:
    path = Path(workspace.root, file)
    folders = [Path(os.path.abspath(folder)) for folder in sys.path]
    above = [folder for folder in path.parents if folder in folders]
    base = next((folder for folder in above if not (folder / "__init__.py").exists()), Path(workspace.root))
    sys.path += [] if base in folders else [str(base)]
    return ".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__")


def _collect(file: str, recorder: RequestRecorder) -> list[tuple[str, str, Any]]:
    try:
        suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(_module_name(file)))
    except (Exception, SystemExit) as error:
        recorder.note_failure("uncollected", file, error)
        return []
    return [(test.id().rpartition(".")[2], test.id(), test) for test in _flattened(suite)]


def _flattened(suite: Any) -> Iterator[unittest.TestCase]:
    for one in suite:
        yield from _flattened(one) if isinstance(one, unittest.TestSuite) else (one,)


class _Result(unittest.TestResult):
    def __init__(self, recorder: RequestRecorder) -> None:
        super().__init__()
        self._recorder = recorder

    def startTest(self, test: unittest.TestCase) -> None:
        self._recorder.begin(test.id())

    def stopTest(self, test: unittest.TestCase) -> None:
        self._recorder.end()

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self._recorder.note_failure("failed", test.id(), err[1])

    addFailure = addError
