"""Signs up and signs in as an ordinary user, through the application's own routes."""

from __future__ import annotations

import contextlib
import json
import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ..errors import Blocked
from ..inputs import Case, Slot, Value
from ..observation import Observation, Response
from . import http

if TYPE_CHECKING:
    from .frameworks.base import Application

USER = "visitor"
PASSWORD = "Harmless-passphrase-1"

_FOUNDER = "founder"
_SIGN_UP = re.compile(r"(register|registration|sign[-_]?up|users?(/(create|new|add))?|accounts?/(create|new))/?$")
_SIGN_IN = re.compile(r"(log[-_]?in|sign[-_]?in|token|auth|authenticate|sessions?)/?$")
_TOKEN = re.compile(r"(access|auth|id)?_?token|access|jwt", re.IGNORECASE)
_HIDDEN = re.compile(r"<input\b[^>]*\btype=.?hidden[^>]*>", re.IGNORECASE)
_FIELDS = {
    **dict.fromkeys(("username", "user", "login", "name", "first_name", "last_name", "full_name"), USER),
    **dict.fromkeys(
        ("password", "password1", "password2", "confirm", "confirm_password", "password_confirm"), PASSWORD
    ),
    "email": f"{USER}@mail.invalid",
}

# What the spec's set-up says about signing in.
given_login: dict[str, Any] = {}


@dataclass
class Session:
    cookies: dict[str, str] = field(default_factory=dict)
    token: str | None = None
    headers: dict[str, str] = field(default_factory=dict)

    def copy(self) -> Session:
        return Session(dict(self.cookies), self.token, self.headers)

    def attach(self, request: http.Request) -> http.Request:
        own = {**({"Authorization": f"Bearer {self.token}"} if self.token else {}), **self.headers}
        if own:
            others = [header for header in request.headers if header[0].lower() not in map(str.lower, own)]
            request = replace(request, headers=[*others, *own.items()])
        return request.with_cookies(self.cookies)

    def learn(self, response: Response) -> None:
        for name, text in response.headers:
            if name.lower() == "set-cookie":
                key, _, value = text.partition(";")[0].partition("=")
                self.cookies[key.strip()] = value
        with contextlib.suppress(ValueError, AttributeError):
            data = json.loads(response.body)
            for members in (data, *(inner for inner in data.values() if isinstance(inner, dict))):
                tokens = (text for key, text in members.items() if _TOKEN.fullmatch(key) and isinstance(text, str))
                self.token = next(tokens, self.token)


def own_value(field_name: str) -> str | None:
    """What our user would type into a field that asks who they are."""
    return (
        PASSWORD
        if "passw" in field_name.lower()
        else _FIELDS[field_name]
        if field_name in ("username", "email")
        else None
    )


def sign_in(application: Application) -> Session | None:
    """None if the application gave us nothing to show for it."""
    if given_login:
        return _sign_in_as_given(application)
    with contextlib.suppress(Exception):
        if cookies := application.credentials():
            return Session(cookies)
    session = Session()
    paths = [route.path for route in application.routes() if "POST" in route.methods and "<" not in route.path]
    # The first to sign up often becomes the administrator, so somebody else does that.
    steps = ((_SIGN_UP, _FOUNDER, Session()), (_SIGN_UP, USER, session), (_SIGN_IN, USER, session))
    for pattern, user, browser in steps:
        for path in [path for path in paths if pattern.search(path) and "admin" not in path][:2]:
            with contextlib.suppress(Exception):
                fields = {name: text.replace(USER, user) for name, text in _FIELDS.items()}
                _submit(application, path, fields, browser, ("form", "json"))
    return session if session.cookies or session.token else None


def _sign_in_as_given(application: Application) -> Session:
    session = Session(dict(given_login["cookies"]), None, given_login["headers"])
    if path := given_login["path"]:
        kind = "json" if given_login["json"] else "form"
        response = _submit(application, path, dict(given_login[kind]), session, (kind,))
        if response.code >= 400 or not (session.cookies or session.token):
            failure = f"signing in at {path} gave status {response.code} and no session"
            raise Blocked(f"{failure}; mend `login` in oraculum.toml")
    return session


def _submit(
    application: Application, path: str, fields: dict[str, str], session: Session, kinds: tuple[str, ...]
) -> Response:
    def send(method: str, values: dict[Slot, Value]) -> Response:
        response = application.send(session.attach(http.build(method, path.encode(), Case(values), Observation())))
        session.learn(response)
        return response

    for tag in _HIDDEN.findall(send("GET", {}).body):
        attributes = dict(re.findall(r"(name|value)=[\"']([^\"']*)", tag))
        fields.setdefault(attributes.get("name", ""), attributes.get("value", ""))
    for kind in kinds:
        response = send("POST", {Slot(kind, name): Value(text) for name, text in fields.items() if name})
        if response.code < 400:
            break
    return response
