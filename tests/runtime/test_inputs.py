"""Inputs on their way to the target and back from the store."""

import io
import json
import re
import runpy
from pathlib import Path
from xml.etree import ElementTree

import pytest
from oraculum_runtime import slot
from oraculum_runtime.core.inputs import Case, Value
from oraculum_runtime.core.markers import HARMLESS, MARKER
from oraculum_runtime.core.observation import Observation
from oraculum_runtime.core.patterns import sample
from oraculum_runtime.drivers import http, wsgi
from oraculum_runtime.oracles.shared.base import Unproven
from oraculum_runtime.process import judge
from werkzeug.wrappers import Request

AWKWARD = "a \"b\"; c='d'&e=%2F\\ é"


def received(*values):
    environs = []
    request = http.build(
        "POST", b"/", Case({slot(kind, name): Value(text) for kind, name, text in values}), Observation()
    )
    wsgi.send(lambda environ, _: environs.append(environ) or io.BytesIO(), request)
    return Request(environs[0])


def test_text_arrives_as_it_was_put_in_each_slot():
    request = received(*((kind, "a", AWKWARD) for kind in ("query", "form", "cookie", "file", "file_name")))
    assert [request.args["a"], request.form["a"], request.cookies["a"], request.files["a"].filename] == [AWKWARD] * 4
    assert request.files["a"].read().decode() == AWKWARD
    assert received(("json", "a.0.b", AWKWARD), ("json", "c", "d")).json == {"a": [{"b": AWKWARD}], "c": "d"}


def test_a_header_holds_nothing_that_a_server_would_refuse():
    request = received(("header", "X-A", " a\r\nb\0 "), ("header_name", "", "a: b"))
    assert dict(request.headers) == {"Host": "localhost", "X-A": "ab"}


def test_a_case_survives_the_store():
    case = Case({slot("query", "a"): Value(AWKWARD, ("zlib", "base64"))}, plant_files=True, folders=("up",))
    assert Case.from_json(json.loads(json.dumps(case.to_json()))) == case


def test_the_judge_refuses_controls_that_differ_elsewhere():
    def case(text, mode):
        return Case({slot("query", "a"): Value(text), slot("query", "mode"): Value(mode)}).to_json()

    inputs = {"harmless": case(HARMLESS, "one"), "control": case(MARKER, "one"), "probe": case(f"../{MARKER}", "other")}
    observations = dict.fromkeys(inputs, Observation().to_text())
    with pytest.raises(Unproven, match="more than its slot"):
        judge.judge({"oracle": "Path", "strategy": "recorded_call", "inputs": inputs, "observations": observations})


@pytest.mark.parametrize(
    "pattern", [r"^[A-Z]{3}-\d{4}$", r"(cat|dog)s?\.\w+", r"[^/]+@[a-z]+\.invalid", r"\s*v\d+(\.\d+){2}"]
)
def test_a_sample_matches_its_pattern(pattern):
    assert re.fullmatch(pattern, sample(pattern))


@pytest.mark.parametrize(
    ("encoding", "read"),
    [
        ('in_xml:<a b="x{{input}}"/>', lambda text: ElementTree.fromstring(text).get("b")),
        ('in_json:["x{{input}}"]', lambda text: json.loads(text)[0]),
    ],
)
def test_text_stays_text_inside_a_document_and_in_an_exported_test(encoding, read):
    exported = runpy.run_path(str(Path(__file__).parents[2] / "src/lang/python/export/regression/encoding.py"))
    text = "<\"&'\\é>"
    assert read(Value(text, (encoding,)).wire()) == read(exported["encoded"](text, encoding)) == f"x{text}"
