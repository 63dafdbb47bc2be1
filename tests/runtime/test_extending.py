"""A new weakness or framework is one new file."""

import shutil
import subprocess
import sys

import oraculum_runtime
import pytest
from oraculum_runtime.drivers import frameworks

ORACLE = """
from .shared.observed import Observed

class Debug(Observed):
    def examine(self, seen, harmless):
        return None
"""
DRIVER = """
from .. import handover
from .wsgi_app import WsgiApplication

class TinyApplication(WsgiApplication):
    drives = ("tiny.App",)

    @staticmethod
    def install_patches():
        handover.replace("tiny", "App.run", handover.take)
"""


def printed_with(folder, path, text, script):
    """What the script prints, on a copy of the runtime that has one more file."""
    copy = shutil.copytree(oraculum_runtime.__path__[0], folder / "oraculum_runtime")
    (copy / path).write_text(text)
    return subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True).strip()


def test_an_oracle_is_found_by_its_name(tmp_path):
    script = "from oraculum_runtime import oracles; print(type(oracles.named('Debug', '')) is oracles.Debug)"
    assert printed_with(tmp_path, "oracles/debug.py", ORACLE, script) == "True"


def test_a_driver_is_found_by_the_class_that_it_drives(tmp_path):
    (tmp_path / "tiny.py").write_text("class App:\n    def run(self): raise RuntimeError")
    script = """
from oraculum_runtime.drivers import frameworks, handover
from oraculum_runtime.process import patches
patches.install(())
import tiny
tiny.App().run()
print(type(frameworks.adapt(handover.served[-1])).__name__)
"""
    assert printed_with(tmp_path, "drivers/frameworks/tiny_app.py", DRIVER, script) == "TinyApplication"


@pytest.mark.parametrize(
    ("classes", "driver"),
    [
        (["falcon.app.App"], "FalconApplication"),
        (["falcon.app.App", "falcon.asgi.app.App"], "AsyncFalconApplication"),
        (["starlette.applications.Starlette", "fastapi.applications.FastAPI"], "AsgiApplication"),
        (["bottle.Bottle", "shop.Site"], "BottleApplication"),
        (["bottleneck.Bottle"], "NoneType"),
    ],
)
def test_the_most_specific_class_chooses_the_driver(classes, driver):
    kind = object
    for name in classes:
        module, _, class_name = name.rpartition(".")
        kind = type(class_name, (kind,), {"__module__": module})
    assert type(frameworks.adapt(kind())).__name__ == driver
