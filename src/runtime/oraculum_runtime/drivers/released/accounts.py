"""Signs up and signs in as an ordinary user, through the application's own routes where it has them."""

from __future__ import annotations

import contextlib
import functools
import re

from ...core.inputs import Case, Slot, Value
from ...core.observation import Observation, Response
from ...hooks import limits, state
from ...services import rows, storage
from .. import http
from ..accounts import as_configured
from ..frameworks.base import Application
from ..identity import ADMINISTRATOR, PASSWORD, USER, password_hashes
from ..route_table import table_of
from ..session import Session, configured_login

_FIRST_USER = "founder"
_SIGN_UP = re.compile(r"(register|registration|sign[-_]?up|users?(/(create|new|add))?|accounts?/(create|new))/?$")
_SIGN_IN = re.compile(r"(log[-_]?in|sign[-_]?in|token|auth|authenticate|sessions?)/?$")
_USUAL_FIELDS = (
    *("username", "user", "login", "name", "first_name", "last_name", "full_name", "email"),
    *("password", "password1", "password2", "confirm", "confirm_password", "password_confirm"),
)
# Asking for more than an ordinary account would be another flaw.
_RANK = re.compile(r"admin|role|staff|super", re.IGNORECASE)


def _typed(field_name: str, user: str) -> str:
    if re.search(r"pass|pwd|confirm", field_name.lower()) and "mail" not in field_name.lower():
        return PASSWORD
    return f"{user}@mail.invalid" if "mail" in field_name.lower() else user


@functools.cache
def session_with(application: Application) -> Session | None:
    """A signed-in user's session, or None if no way of signing in gave a cookie or token."""
    with state.unrecorded(), limits.warming_up():
        session = as_configured(application) if configured_login else _sign_in(application)
    storage.snapshot()
    return session


@functools.cache
def administrator_of(application: Application) -> Session | None:
    """An administrator's session: the framework's, that of whoever signed up first, or a planted account's."""
    # The ordinary account comes first, so that it is the same whether or not there is an administrator.
    session_with(application)
    with state.unrecorded(), limits.warming_up():
        sign_ins = _paths(application, _SIGN_IN)
        session = (
            _made_by_framework(application, is_administrator=True)
            or _with_planted_account(application, sign_ins, ADMINISTRATOR)
            or _first_successful_login(application, sign_ins, _FIRST_USER)
        )
    storage.snapshot()
    return session


def _made_by_framework(application: Application, *, is_administrator: bool) -> Session | None:
    with contextlib.suppress(Exception):
        return application.credentials(is_administrator=is_administrator)
    return None


def _paths(application: Application, kind: re.Pattern[str]) -> list[str]:
    paths = [path for _, path in table_of(application).endpoints(("POST",), "") if not re.search("[<#]|admin", path)]
    return [path for path in paths if kind.search(path)][:2]


def _sign_in(application: Application) -> Session | None:
    if application.makes_whole_accounts and (made := _made_by_framework(application, is_administrator=False)):
        return made
    sign_ups, sign_ins = _paths(application, _SIGN_UP), _paths(application, _SIGN_IN)
    signed_up = Session()
    # The first to sign up often becomes the administrator, so somebody else does that.
    for user, session in ((_FIRST_USER, Session()), (USER, signed_up)):
        for path in sign_ups:
            _submit_as(application, path, user, session)
    return (
        _first_successful_login(application, sign_ins, USER)
        or _made_by_framework(application, is_administrator=False)
        or _with_planted_account(application, sign_ins, USER)
        or (signed_up if signed_up.cookies or signed_up.token else None)
    )


def _first_successful_login(application: Application, paths: list[str], name: str) -> Session | None:
    """A refusal may set cookies too, so the answer is compared with a stranger's."""
    for path in paths:
        answers = []
        for user in ("stranger", name):
            session = Session()
            response = _submit_as(application, path, user, session)
            answers.append((response.code, response.header("location"), sorted(session.cookies), bool(session.token)))
        if answers[0] != answers[1] and response.code < 400 and (session.cookies or session.token):
            return session
    return None


def _with_planted_account(application: Application, paths: list[str], name: str) -> Session | None:
    """Where nobody can sign up, an account is put into the table of users."""
    storage.snapshot()
    for stored_password in password_hashes() if paths else ():
        if not rows.plant_account(name, stored_password, is_administrator=name == ADMINISTRATOR):
            break
        if session := _first_successful_login(application, paths, name):
            return session
        storage.restore()
    return None


def _submit_as(application: Application, path: str, user: str, session: Session) -> Response:
    response = Response("500", [], "")
    with contextlib.suppress(Exception):
        declared = {where.name: value for where, value in table_of(application).samples("POST", path).items()}
        fields = dict.fromkeys((*_USUAL_FIELDS, *declared), "") | session.fetch_fields(application.send, path.encode())
        fields = {name: text or _typed(name, user) for name, text in fields.items() if name and not _RANK.search(name)}
        fields.update({name: one.text for name, one in declared.items() if name in fields and one.encodings})
        # An API that declares its fields may refuse any other.
        only_declared = {name: text for name, text in fields.items() if name in declared}
        for kind, given in (("form", fields), ("json", fields), ("json", only_declared)):
            if given and (response := _post(application, path, kind, given, session)).code < 400:
                break
    return response


def _post(application: Application, path: str, kind: str, fields: dict[str, str], session: Session) -> Response:
    case = Case({Slot(kind, name): Value(text) for name, text in fields.items()})
    response = application.send(session.attach(http.build("POST", path.encode(), case, Observation())))
    session.learn(response, path.encode())
    session.learn_token(response)
    return response
