"""Reading entry scripts, and diagnosing a failed start."""

import os
import typing

import pytest
from oraculum_runtime.drivers.start import images, migration_scripts, newer_syntax, repairs
from oraculum_runtime.drivers.start.launch import Command, Launch
from oraculum_runtime.drivers.start.shell import Shell
from oraculum_runtime.hooks import rewrite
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


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("except KeyError, os.error, Late: go()", "except(KeyError,os.error, Late): go()"),
        ("  except* KeyError, OSError:", "  except*(KeyError,OSError):"),
        ("except KeyError, error:", "except KeyError, error:"),
    ],
)
def test_bare_exception_classes_get_brackets_and_python_2_does_not(written, read):
    assert newer_syntax.with_brackets(written.encode()).decode() == read


def test_newer_syntax_is_repaired_without_trying_other_interpreters(source):
    path = source / "shop.py"
    path.write_text("try: pass\nexcept KeyError, OSError: pass\n")
    diagnosis = repairs.diagnose(SyntaxError("brackets", (str(path), 2, 8, "")), Launch(Command(["shop"]), ""))
    assert not diagnosis["blames_python"]
    newer_syntax.apply(diagnosis["repaired"]["bracketed_files"])
    assert "except(KeyError,OSError):" in path.read_text()


def test_lazy_annotations_of_a_class_are_types_with_forward_references(source):
    rewrite.with_lazy_annotations.add("shop.py")
    text = "class Shelf:\n  items: list[Item]\n  int: int = 1\n  odd: Item.part\ndef put(one: Item): pass\n"
    names = {}
    exec(rewrite.compile_target(text, str(source / "shop.py")), names)
    assert names["Shelf"].__annotations__ == {"items": list[typing.ForwardRef("Item")], "int": int, "odd": "Item.part"}


@pytest.mark.parametrize(
    ("setting", "has_server", "is_kept"),
    [("DB_HOST: db", True, True), ("DB_HOST: db", False, False), ("DB_HOST: other", True, False)],
)
def test_a_compose_files_database_comes_first_only_if_it_is_real(source, setting, has_server, is_kept):
    variables.has_postgres = lambda: has_server
    (source / "Dockerfile").write_text("FROM base\nCMD serve\n")
    services = f"web: {{build: ., environment: {{{setting}}}}}, db: {{image: postgres}}, other: {{image: mysql}}"
    (source / "compose.yml").write_text(f"services: {{{services}}}")
    assert ("DB_HOST" in images.images()[0].environment) == is_kept


def test_variables_that_compose_requires_are_made_up_or_left_to_a_repair(source):
    (source / "Dockerfile").write_text("FROM base\nCMD serve\n")
    listed = '["SITE=https://${DOMAIN:?unset}", "SIGNING=${SECRET_KEY?}", "OWNER=${OWNER:?}"]'
    (source / "compose.yml").write_text(f"services: {{web: {{build: ., environment: {listed}}}}}")
    assert images.images()[0].environment == {"SITE": "https://localhost", "SIGNING": variables.MADE_UP}


def test_a_script_that_also_resets_the_database_is_not_taken_for_its_migration(source):
    (source / "alembic.ini").touch()
    (source / "init.sh").write_text("python -m alembic downgrade base\npython -m alembic upgrade head\n")
    (source / "release.sh").write_text("python -m alembic upgrade head\npython rows.py\n")
    (source / "rows.py").touch()
    steps = migration_scripts.steps(Command(["shop"]), "")
    assert list(map(str, steps)) == ["python -m alembic upgrade head", "python rows.py"]


def test_a_driver_that_fails_in_itself_gives_way_to_the_stand_in(monkeypatch):
    from oraculum_runtime.drivers.start import missing_tables
    from oraculum_runtime.services.servers import switchboard

    def failure_in(module):
        try:
            exec("iter(1)", {"__name__": module})
        except TypeError as error:
            return [error]

    monkeypatch.setattr(switchboard, "available", {"postgres"})
    launch = Launch(Command(["serve"]), "why")
    assert not missing_tables.broken_driver(launch, failure_in("shop.views"), "")
    assert missing_tables.broken_driver(launch, failure_in("aiopg.pool"), "") and launch.has_postgres_stand_in
    assert not missing_tables.broken_driver(launch, failure_in("aiopg.pool"), "")
