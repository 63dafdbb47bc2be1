"""Scenarios as a harness writes them."""

import pytest
from oraculum_runtime import encoded, scenario, step, taken
from oraculum_runtime.core.scenario import to_json

FRONT = step("anonymous", "GET", "/")


def test_steps_become_the_stored_form():
    token = taken(1, after='"token": "', until='"', prefix="Bearer ")
    entry = scenario(
        step("user", "post", "/token", json={"name": "visitor", "days": 3}, keeps={"Authorization": token}, fresh=True),
        step("user", "PUT", "/<int:n>", path={"n": taken(1, after="id=", until=";")}, body=encoded("a", "hex")),
        app="app.py:app",
        varied=1,
    )
    first, second = to_json(entry.steps)
    assert (entry.varied, first["method"], first["fresh"], first["keeps"][0]["step"]) == (0, "POST", True, 1)
    assert [(one["text"], one["encodings"]) for one in first["values"]] == [("visitor", []), ("3", ["literal"])]
    assert second["values"] == [{"slot": "body", "name": "", "text": "a", "encodings": ["hex"]}]
    assert (second["taken"][0]["name"], second["taken"][0]["step"]) == ("n", 1)


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (step("root", "GET", "/"), "unknown actor"),
        (step("user", "GET", "/?a=b"), "has no query"),
        (step("user", "GET", "/", forms={"a": "b"}), "unknown kind of slot"),
        (step("user", "GET", "/", json={"a": {"b": "c"}}), "name an inner member"),
        (step("user", "GET", "/", body=encoded("a", "morse")), "unknown encoding"),
        (step("user", "GET", "/", body=taken(3, after="a", until="b")), "does not come before"),
        (step("user", "GET", "/", body=taken(1, after="a", until="")), "needs text"),
        (step("user", "GET", "/", keeps={"A": taken(1, after="a", until="b")}), "its own reply"),
        (step("user", "ACCOUNT", "magic"), "an account is made by"),
        (step("anonymous", "ACCOUNT", "django"), "has no account"),
    ],
)
def test_a_mistake_names_its_step(second, said):
    with pytest.raises(ValueError, match=f"^step 2 .*{said}"):
        scenario(FRONT, second, FRONT, app="app.py:app")


def test_only_an_outsiders_request_is_varied_or_judged():
    with pytest.raises(ValueError, match="must end with a request"):
        scenario(FRONT, step("user", "ROWS", "planted"), app="app.py:app")
    with pytest.raises(ValueError, match=r"one of \[2\]"):
        scenario(step("admin", "POST", "/install", setup=True), FRONT, app="app.py:app", varied=1)
