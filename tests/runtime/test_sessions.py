"""What a client keeps between requests, and how it gets an account."""

import json

import pytest
from flask import Flask, request, session
from oraculum_runtime.core.errors import Blocked
from oraculum_runtime.core.inputs import Case
from oraculum_runtime.core.observation import Observation, Response
from oraculum_runtime.drivers import frameworks, http
from oraculum_runtime.drivers.identity import USER
from oraculum_runtime.drivers.released import accounts
from oraculum_runtime.drivers.session import Session, configured_login


def get(path="/"):
    return http.build("GET", path.encode(), Case(), Observation())


def headers_after(*responses):
    client = Session()
    for response in responses:
        client.learn(response)
        client.learn_token(response)
    return dict(client.attach(get()).headers)


def sets_cookie(text):
    return Response("200 OK", [("Set-Cookie", text)], "")


def pages(bodies):
    return lambda request: Response("200 OK", [], bodies.get(request.path.decode(), ""))


def test_the_latest_cookies_go_back_without_their_attributes():
    responses = map(sets_cookie, ("id=old; HttpOnly", "theme=a=b; Path=/", "id=new; Secure", "x=1; Path=/x"))
    assert headers_after(*responses)["Cookie"] == "id=new; theme=a=b"


@pytest.mark.parametrize("body", [{"access_token": "t"}, {"data": {"jwt": "t"}}])
def test_a_token_in_a_logins_reply_becomes_a_bearer_header(body):
    assert headers_after(Response("200 OK", [], json.dumps(body)))["Authorization"] == "Bearer t"


@pytest.mark.parametrize("body", ["<p>token</p>", "[]", '{"token": 1}', '{"token_type": "bearer"}'])
def test_other_replies_give_no_token(body):
    assert "Authorization" not in headers_after(Response("200 OK", [], body))


def test_a_key_in_any_other_reply_is_data():
    client = Session()
    client.learn(Response("200 OK", [], '{"key": "k"}'))
    assert client.token is None


@pytest.mark.parametrize("ending", ["Max-Age=0", "Expires=Thu, 01 Jan 1970 00:00:00 GMT"])
def test_an_expired_cookie_is_dropped(ending):
    responses = map(sets_cookie, ("id=a", "theme=b; Max-Age=60", f"id=; {ending}"))
    assert headers_after(*responses)["Cookie"] == "theme=b"


def test_an_input_cannot_replace_the_sessions_own_credentials():
    sent = http.Request("GET", b"/", "", [("authorization", "input"), ("Cookie", "id=input; other=1")], b"")
    attached = Session({"id": "own"}, "t").attach(sent)
    assert attached.headers == [("Authorization", "Bearer t"), ("Cookie", "other=1; id=own")]


def test_a_copy_learns_alone():
    first = Session({"id": "1"})
    first.copy().learn(sets_cookie("id=2"))
    assert first.cookies == {"id": "1"}


def test_a_forms_fields_come_with_their_values():
    page = """<meta name="viewport" content="a"><input name=user><INPUT NAME='next' value="/a?b=1&amp;c=2">"""
    assert Session().fetch_fields(pages({"/": page}), b"/") == {"user": "", "next": "/a?b=1&c=2"}


def test_a_csrf_token_is_looked_for_on_the_page_above_too():
    client, send = Session(), pages({"/notes": '<input name="csrf_token" value="t"><input name="title">'})
    assert client.fetch_tokens(send, b"/notes/add") == {"csrf_token": "t"}
    assert client.headers["X-CSRF-Token"] == "t"


def shop(*, has_sign_up=True):
    app, users = Flask("shop"), {}
    app.secret_key = "made up"

    def register():
        users.setdefault(request.form["username"], (request.form["password"], "admin" if not users else "user"))
        return "welcome"

    @app.post("/login")
    def login():
        password, role = users.get(request.form["username"], (None, None))
        # A refusal sets a cookie too.
        session["who"] = f"{request.form['username']} {role}" if password == request.form["password"] else ""
        return ("", 302, {"Location": "/me"}) if session["who"] else "try again"

    app.get("/me")(lambda: session.get("who", ""))
    if has_sign_up:
        app.post("/register")(register)
    return frameworks.adapt(app)


def test_our_user_signs_up_after_another_who_becomes_the_administrator(source):
    application = shop()
    assert application.send(accounts.session_with(application).attach(get("/me"))).body == f"{USER} user"


def test_a_cookie_from_a_refused_login_is_no_session(source):
    assert accounts.session_with(shop(has_sign_up=False)) is None


def test_a_configured_login_that_fails_blocks_the_run(source):
    configured_login.update(path="/nowhere", form={"a": "b"}, json={}, headers={}, cookies={})
    with pytest.raises(Blocked, match="status 404"):
        accounts.session_with(shop())
