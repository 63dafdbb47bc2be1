"""Patches last for a process's life, so a test that asks for `source` runs in a fork of its own."""

import os
import traceback

import pytest
from both_databases import database, postgres, postgres_folder  # noqa: F401
from oraculum_runtime.core import workspace
from oraculum_runtime.hooks import limits


@pytest.fixture
def source(tmp_path):
    """An empty source root. It lies deep in scratch, so that `../` probes stay inside."""
    root = tmp_path / "a" / "b" / "c" / "source"
    root.mkdir(parents=True)
    (tmp_path / "tmp").mkdir()
    return root


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    given = pyfuncitem.funcargs
    if "source" not in given:
        return None
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            workspace.configure(str(given["source"]), str(given["tmp_path"]))
            os.chdir(given["source"])
            # So that a busy machine changes no result.
            limits.call_seconds = 120
            pyfuncitem.obj(**{name: given[name] for name in pyfuncitem._fixtureinfo.argnames})
            os.write(writer, b"passed")
        except BaseException:
            os.write(writer, traceback.format_exc().encode(errors="replace"))
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        report = pipe.read()
    os.waitpid(child, 0)
    if report != "passed":
        pytest.fail(report or "the test's process died", pytrace=False)
    return True
