"""Steps, the values that they take from replies, and the state that they leave."""

import json
import os
import sqlite3
import sys
import types

import pytest
from flask import Flask, request, session
from oraculum_runtime.core import scenario
from oraculum_runtime.core.errors import Blocked
from oraculum_runtime.core.inputs import Case, Slot, Value
from oraculum_runtime.core.observation import Observation
from oraculum_runtime.core.scenario import Step, Taken
from oraculum_runtime.drivers import applications, frameworks, openapi, pages
from oraculum_runtime.drivers.identity import PASSWORD
from oraculum_runtime.drivers.player import as_call
from oraculum_runtime.drivers.scenario_entry import ScenarioEntry
from oraculum_runtime.hooks import limits
from oraculum_runtime.search.mapping.boundaries import taken_from
from oraculum_runtime.services import file_journal, memory, sqlite_state, storage

NAME = Slot("form", "name")


@pytest.mark.parametrize(
    ("reply", "text", "name"),
    [
        ('<input name="a" value="x1"><input name="csrf" value="t&amp;1">', "t&1", "csrf"),
        ('{"owner": {"id": 3}, "name": "orqwordaab", "key": "k-9f"}', "k-9f", "key"),
        ("location: /notes/17\n\n", "17", ""),
        ("location: /files/a%20b/edit\n\n", "a b", ""),
    ],
)
def test_a_value_is_found_again_by_its_boundaries(reply, text, name):
    taken = taken_from(Step("user", "GET", "/"), reply, text, name)
    assert taken.read(reply) == Value(text)
    assert "orqword" not in taken.after


def test_stored_steps_are_numbered_by_their_places():
    _unused, page = Step("user", "GET", "/x"), Step("user", "GET", "/", is_fresh=True)
    form = Step("user", "POST", "/", {NAME: Value("a")}, {Slot("form", "t"): Taken(page.key, 'value="', '"')})
    stored = json.loads(json.dumps(scenario.to_json([page, form])))
    assert stored[1]["taken"][0]["step"] == 1
    assert scenario.to_json(scenario.from_json(stored)) == stored


def test_a_file_that_is_not_text_is_stored_as_valid_unicode():
    picture = Value("\udc89PNG")
    stored = json.dumps(scenario.to_json([Step("user", "POST", "/", {Slot("file", "f"): picture})]), ensure_ascii=False)
    (step,) = scenario.from_json(json.loads(stored.encode()))
    assert step.values[Slot("file", "f")].data() == picture.data() == b"\x89PNG"


def test_a_step_takes_nothing_from_a_later_one_and_the_set_up_is_never_varied():
    page = Step("user", "GET", "/")
    with pytest.raises(Blocked, match="only from the steps before"):
        ScenarioEntry("app.py:app", None, [Step("user", "POST", "/", taken={NAME: Taken(page.key, "a", "b")}), page])
    with pytest.raises(Blocked, match="cannot be varied"):
        ScenarioEntry("app.py:app", None, [Step("admin", "POST", "/begin", is_setup=True), page], 0)


def test_forms_come_with_their_fields_as_a_browser_reads_them():
    page = pages.parse(
        """<![odd]><a href="/a?b=1&amp;c">x</a><form action="/go" method=post><input name=t value=1 disabled>
        <select name=s><option value="">-<option value=2 selected>Two</select><textarea name=x> y </textarea></form>"""
    )
    assert page.links == ["/a?b=1&c"]
    assert [(one.name, one.value) for one in page.forms[0].fields] == [("s", "2"), ("x", "y")]


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        ({"type": "integer", "minimum": 5, "maximum": 5}, "5"),
        ({"type": "string", "pattern": "^[a-z]+$"}, "orqword"),
        ({"type": "string", "pattern": r"^\d{2}$"}, "11"),
        ({"type": "string", "maxLength": 2}, "z"),
    ],
)
def test_a_value_is_one_that_the_schema_takes(schema, text):
    description = {"paths": {"/": {"get": {"parameters": [{"in": "query", "name": "a", "schema": schema}]}}}}
    assert openapi.slots_of(description, "/", "GET") == {Slot("query", "a"): Value(text)}


def test_every_service_returns_to_any_checkpoint(source):
    sqlite_state.install()
    database = sqlite3.connect(source / "notes.db", isolation_level=None)
    database.execute("CREATE TABLE notes (text)")
    (source / "index.txt").write_text("old")
    module = sys.modules["notes"] = types.ModuleType("notes")
    module.__file__, module.notes, module.lazy = str(source / "notes.py"), [], {}
    file_journal.start()
    memory.start()
    limits.claim_alarm()

    def state():
        rows = database.execute("SELECT * FROM notes").fetchall()
        return rows, (source / "index.txt").read_text(), sorted(os.listdir(source)), list(module.notes)

    first, before = storage.begin(), state()
    with as_call(Observation()):
        database.execute("INSERT INTO notes VALUES ('orqword')")
        (source / "index.txt").write_text("orqword")
        (source / "new.txt").write_text("")
        module.notes.append({"text": "orqword"})
        module.lazy["loaded"] = True
    assert storage.growth() == {"notes": 1, "(files)": 1, "(memory)": 1}
    second, after = storage.snapshot(), state()
    storage.load(first)
    assert state() == before != after
    assert module.lazy == {"loaded": True}
    storage.load(second)
    assert state() == after


def club():
    app, members = Flask("club"), {}
    app.secret_key = "made up"

    @app.post("/join")
    def join():
        members[request.form["name"]] = request.form["password"]
        return ""

    @app.post("/enter")
    def enter():
        session["name"] = request.form["name"] if request.form["name"] in members else "nobody"
        return ""

    app.get("/me", endpoint="me")(lambda: session.get("name", "nobody"))
    app.get("/key", endpoint="key")(lambda: '{"key": "s3cr3t", "id": 7}')
    applications.register("app.py:app", frameworks.adapt(app))


def played(steps, varied, case):
    club()
    entry, seen = ScenarioEntry("app.py:app", None, steps, varied), Observation()
    entry.load()
    entry.prepare(case)
    entry.call(case, seen, describe_request=True)
    return seen


def test_a_name_that_a_later_step_repeats_changes_in_both(source):
    own = {NAME: Value("visitor"), Slot("form", "password"): Value(PASSWORD)}
    steps = [Step("user", "POST", "/join", own), Step("user", "POST", "/enter", own), Step("user", "GET", "/me")]
    seen = played(steps, 0, Case({**own, NAME: Value("orqmark")}))
    assert (seen.response.body, seen.access, seen.is_stored) == ("orqmark", "user", True)


@pytest.mark.parametrize(("after", "until", "access"), [('"key": "', '"', "admin"), ('"id": ', "}", "anonymous")])
def test_a_token_that_only_an_administrator_was_shown_needs_that_access(source, after, until, access):
    page = Step("admin", "GET", "/key")
    steps = [page, Step("anonymous", "GET", "/me", taken={Slot("query", "k"): Taken(page.key, after, until)})]
    assert played(steps, 1, Case()).access == access
