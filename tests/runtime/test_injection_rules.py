"""Oracles as pure functions: what a sink was given goes in, and evidence comes out or does not."""

import html
import json
import random
import shlex
from urllib.parse import quote

import pytest
from oraculum_runtime import oracles
from oraculum_runtime.core.markers import HARMLESS, MARKER, PROBE_HOST
from oraculum_runtime.core.observation import Observation, Response
from oraculum_runtime.oracles.shared.base import Unproven


def recorded(**details):
    return lambda sent, text: Observation([sent], True, [{"text": text, **details}])


def shell(sent, text):
    return Observation([sent], True, [{"text": text, "argv": ["/bin/sh", "-c", text]}])


def page(sent, text):
    return Observation(
        [sent], True, [{"text": text}], response=Response("200 OK", [("Content-Type", "text/html")], text)
    )


def redirect(sent, text):
    return Observation([sent], True, [{"text": text}], response=Response("302 FOUND", [("Location", text)], ""))


def ldap_escape(text):
    return "".join(f"\\{ord(char):02x}" if char in "\\*()\0" else char for char in text)


def script_escape(text):
    return json.dumps(text)[1:-1].replace("<", "\\u003c")


BRACES = ["{%", "%}", "{{", "}}", "{#", "#}"]

# The oracle, how a run is observed, the text around the input, and the escaping that is right there.
CONTEXTS = [
    (oracles.Sql, recorded(dialect="sqlite"), "SELECT a FROM t WHERE a = '{}'", lambda text: text.replace("'", "''")),
    (oracles.Sql, recorded(dialect="postgres"), 'SELECT "{}" FROM t', lambda text: text.replace('"', '""')),
    (
        oracles.Sql,
        recorded(dialect="mysql"),
        "UPDATE t SET a = '{}' WHERE b = %s",
        lambda text: text.replace("\\", "\\\\").replace("'", "\\'"),
    ),
    (oracles.Command, shell, "echo {} | wc", shlex.quote),
    (oracles.Command, shell, "echo '{}'", lambda text: text.replace("'", "'\\''")),
    (oracles.Code, recorded(mode="eval", is_confined=False), "len({})", repr),
    (oracles.XPath, recorded(), "//a[@b='{}']", lambda text: text.replace("'", "&apos;")),
    (oracles.Ldap, recorded(), "(&(a=b)(uid={}))", ldap_escape),
    (
        oracles.Template,
        recorded(delimiters=BRACES, is_sandboxed=False),
        "Hi {}",
        lambda text: text.replace("{", "&#123;"),
    ),
    (oracles.Html, page, "<p>{}</p>", html.escape),
    (oracles.Html, page, "<input value='{}'>", html.escape),
    (oracles.Html, page, '<a href="/find?q={}">', quote),
    (oracles.Html, page, '<script>var a = "{}";</script>', script_escape),
    (oracles.Redirect, redirect, "/{}", lambda text: quote(text, safe="")),
]
NAMES = [f"{oracle.__name__} in {around}" for oracle, _, around, _ in CONTEXTS]


def mixtures(probes):
    chance = random.Random(1)
    pieces = [*probes, MARKER, PROBE_HOST, *"'\"\\`;()<>/ \n\t$%{}*#-"]
    return ["".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(300)]


@pytest.mark.parametrize(("kind", "observe", "around", "escape"), CONTEXTS, ids=NAMES)
def test_a_probe_fires_when_nothing_escapes_it(kind, observe, around, escape):
    oracle, harmless = kind(), observe(HARMLESS, around.format(HARMLESS))
    assert any(oracle.fires(observe(probe, around.format(probe)), harmless) for probe in oracle.probes(harmless))
    assert not oracle.fires(observe(MARKER, around.format(MARKER)), harmless)


@pytest.mark.parametrize(("kind", "observe", "around", "escape"), CONTEXTS, ids=NAMES)
def test_correctly_escaped_input_never_fires(kind, observe, around, escape):
    oracle, harmless = kind(), observe(HARMLESS, around.format(escape(HARMLESS)))
    probes = list(oracle.probes(harmless))
    fired = [
        text for text in probes + mixtures(probes) if oracle.fires(observe(text, around.format(escape(text))), harmless)
    ]
    assert fired == []


@pytest.mark.parametrize(("dialect", "fires"), [("sqlite", True), ("mysql", False), (None, False)])
def test_a_backslash_escapes_only_where_the_engine_says_so(dialect, fires):
    observe, probe = recorded(dialect=dialect), f"' OR {MARKER} -- "
    seen = observe(probe, f"SELECT 1 WHERE a = '\\{probe}'")
    assert bool(oracles.Sql().fires(seen, observe(HARMLESS, f"SELECT 1 WHERE a = '{HARMLESS}'"))) is fires


def test_broken_syntax_is_not_injection():
    observe, probe = recorded(dialect="sqlite"), f"x OR {MARKER} OR OR"
    assert not oracles.Sql().fires(
        observe(probe, f"SELECT 1 WHERE a = {probe}"), observe(HARMLESS, "SELECT 1 WHERE a = b")
    )


@pytest.mark.parametrize(
    ("location", "leaves"),
    [("/\\{}", True), ("/\t/{}", True), ("//site.invalid@{}", True), ("https:{}", False), ("//{}.site.invalid", False)],
)
def test_a_redirect_is_resolved_as_a_browser_would(location, leaves):
    text = location.format(PROBE_HOST)
    assert bool(oracles.Redirect().fires(redirect(text, text), redirect(HARMLESS, HARMLESS))) is leaves


def test_a_control_that_fires_or_misses_the_sink_proves_nothing():
    def opened(sent, path):
        return Observation([sent], True, [{"text": path, "resolved": path.replace("/data/..", ""), "missing": None}])

    harmless, probe = opened(HARMLESS, f"/srv/data/{HARMLESS}"), opened(f"../{MARKER}", f"/srv/data/../{MARKER}")
    assert oracles.Path().decide(harmless, opened(MARKER, f"/srv/data/{MARKER}"), probe).kind == "escape"
    with pytest.raises(Unproven, match="fires the oracle too"):
        oracles.Path().decide(harmless, probe, probe)
    with pytest.raises(Unproven, match="did not reach"):
        oracles.Path().decide(harmless, Observation(), probe)
