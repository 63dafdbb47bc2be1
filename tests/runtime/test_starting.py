"""Reading entry scripts, and diagnosing a failed start."""

import os

import pytest
from oraculum_runtime.drivers.start import repairs
from oraculum_runtime.drivers.start.launch import Command, Launch
from oraculum_runtime.drivers.start.shell import Shell
from oraculum_runtime.services import variables

SORTS_ARGUMENTS = """
REST=()
for word in "$@"; do
  if [ "$word" = -f ]; then continue; fi
  REST+=("$word")
done
python shop.py "${REST[@]}"
"""


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        (SORTS_ARGUMENTS, ["python shop.py server 'a b'"]),
        ("for word; do show $word; done", ["show -f", "show server", "show a b"]),
        ("for try in 1 2 3; do migrate && break; done; serve", ["migrate", "serve"]),
        ("for try in $(seq 30); do wait_for_it; done; serve", ["serve"]),
        ("FLAGS=-a; FLAGS+=' -b'; NONE=(); serve $FLAGS ${NONE[@]}", ["serve -a -b"]),
    ],
)
def test_a_script_is_followed_through_its_lists(script, commands):
    heard = []
    Shell(Command(["start.sh", "-f", "server", "a b"]), heard.append, lambda *_: False).read(script)
    assert [str(command) for command in heard] == commands


def test_a_start_that_looked_for_a_program_is_still_repaired(source):
    variables.watch()
    code = compile("os.get_exec_path(os.environ); os.environ['SHOP_NAME']", str(source / "shop.py"), "exec")
    with pytest.raises(KeyError) as failure:
        exec(code, {"os": os})
    diagnosis = repairs.diagnose(failure.value, Launch(Command(["shop"]), ""))
    assert diagnosis["repaired"]["made_up"] == {"SHOP_NAME": 0}
    assert "own repair" not in diagnosis["traceback"]


def test_a_fault_in_a_repair_is_told_beside_the_targets_error(source):
    def broken(*_):
        raise TypeError("ours")

    repairs._REPAIRS = (broken, lambda launch, *_: launch.add_repair("the next one ran"))
    diagnosis = repairs.diagnose(ValueError("theirs"), Launch(Command(["shop"]), ""))
    assert diagnosis["reason"] == "ValueError: theirs"
    assert "`broken` failed with TypeError: ours" in diagnosis["traceback"]
    assert diagnosis["repaired"]["repairs"] == ["the next one ran"]
