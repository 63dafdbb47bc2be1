import importlib

import pytest
from oraculum_runtime import Sink, function, oracles
from oraculum_runtime.core.inputs import Case
from oraculum_runtime.hooks import imports
from oraculum_runtime.process import patches
from oraculum_runtime.search.execution import Runner


def test_every_patch_fits_the_libraries_that_are_installed(source):
    patches.install(())
    for name in ("asyncio", "multiprocessing.heap", "multiprocessing.synchronize", "ssl", "webbrowser", "flask"):
        importlib.import_module(name)
    assert imports.failures == []


def test_a_patch_runs_when_its_module_is_imported(source, monkeypatch):
    (source / "library.py").write_text("number = 1")
    monkeypatch.syspath_prepend(source)
    imports.after_import("library", lambda library: setattr(library, "number", library.number + 1))
    assert importlib.import_module("library").number == 2


@pytest.mark.parametrize("is_imported_first", [False, True])
def test_a_patch_that_fails_is_an_assumption_of_the_replay(source, monkeypatch, is_imported_first):
    (source / "ldap3.py").write_text("")
    (source / "app.py").write_text("import ldap3\ndef main(): return 'ran'")
    monkeypatch.syspath_prepend(source)
    if is_imported_first:
        importlib.import_module("ldap3")
    patches.install(())
    entry = function("app.py:main")
    entry.load()
    seen = Runner(Sink(), oracles.Ldap(), detailed=True).run(entry, Case())
    assert seen.returned == "ran"
    (assumption,) = seen.assumptions
    assert "`ldap3` runs without" in assumption and "no attribute 'Connection'" in assumption
