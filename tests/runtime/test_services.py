"""The stand-ins for the network, files, programs, the clock, locks, the environment and missing packages."""

import importlib
import multiprocessing
import os
import socket
import subprocess
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from oraculum_runtime.core.errors import Withheld
from oraculum_runtime.core.inputs import Case
from oraculum_runtime.core.markers import HARMLESS, MARKER
from oraculum_runtime.hooks import state
from oraculum_runtime.process import patches
from oraculum_runtime.services import clock, files, locks, network, processes, stubs, variables


@pytest.mark.parametrize(("scheme", "port"), [("http", 80), ("https", 443)])
def test_an_outbound_request_is_answered_in_the_process(source, scheme, port):
    patches.install(())
    connections = []
    network.listeners.append(lambda *address: connections.append(address))
    state.is_in_call = True
    assert build_opener(ProxyHandler({})).open(f"{scheme}://shop.invalid/a").read() == b"{}"
    assert connections == [("shop.invalid", port)]
    assert state.seen.outbound[0].startswith("GET /a HTTP/1.1")


def test_a_port_that_nothing_stands_in_for_refuses(source):
    patches.install(())
    with pytest.raises(ConnectionRefusedError, match=r"queue\.invalid:5672"):
        socket.create_connection(("queue.invalid", 5672))


def test_files_that_input_named_are_removed_and_the_targets_own_stay(source):
    files.install()
    files.begin(Case())
    for name in (f"{HARMLESS}.txt", "application.log"):
        Path(name).write_text("a")
    files.end()
    assert os.listdir() == ["application.log"]


@pytest.mark.parametrize("plants", [True, False])
def test_a_file_that_input_names_is_planted_only_when_the_case_asks(source, plants):
    files.install()
    files.begin(Case(plant_files=plants))
    assert (os.path.exists(HARMLESS), os.path.exists("other")) == (plants, False)
    assert ("the file that the input names exists" in state.seen.assumptions) is plants
    files.end()
    assert os.listdir() == []


def test_a_command_that_holds_input_is_recorded_and_not_run(source):
    processes.install()
    state.in_sink.set(True)
    subprocess.run(f"touch {MARKER}", shell=True, check=True)
    with pytest.raises(Withheld):
        os.system(f"touch {MARKER}")
    subprocess.run(["touch", "own"], check=True)
    assert [record["text"] for record in state.seen.records] == [f"touch {MARKER}", f"touch {MARKER}", "touch own"]
    assert os.listdir() == ["own"]


def test_only_the_targets_waits_during_a_call_are_cut_short(source):
    waits = []
    time.sleep = waits.append
    clock.install()
    in_target = compile("import time; time.sleep(9)", str(source / "app.py"), "exec")
    exec(in_target)
    state.is_in_call = True
    time.sleep(9)
    exec(in_target)
    assert waits[:2] == [9, 9] and waits[2] < 0.01


def test_a_lock_that_a_worker_left_held_is_released_by_restoring(source):
    patches.install(())
    lock = multiprocessing.Lock()
    locks.snapshot()
    assert lock.acquire(block=False) and not lock.acquire(block=False)
    locks.restore()
    assert lock.acquire(block=False)


def test_a_sample_environment_is_read_without_its_secrets_and_debug_switches(source):
    (source / ".env.example").write_text("SHOP_NAME='a b' # c\nSHOP_KEY=published\nSHOP_DEBUG=1\nSHOP_ENV=dev\nSHOP_X=")
    variables.read_samples(source)
    shop = {name: text for name, text in os.environ.items() if name.startswith("SHOP_")}
    assert shop.pop("SHOP_KEY") not in ("", "published")
    assert shop == {"SHOP_NAME": "a b", "SHOP_ENV": "production", "SHOP_X": ""}


def test_a_stub_can_be_imported_but_never_lets_a_call_pass(source):
    stubs.install(["absent_guard"])
    view = importlib.import_module("absent_guard.checks").login_required(lambda: "page")
    state.is_in_call = True
    with pytest.raises(stubs.NotInstalled):
        view()
