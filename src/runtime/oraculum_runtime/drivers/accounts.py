"""The ways in which an operator gives somebody an account, where the application's own pages do not."""

from __future__ import annotations

from collections.abc import Iterator

from ..core.errors import Blocked
from ..core.inputs import Case, Slot, Value
from ..core.observation import Observation
from ..core.scenario import ACCOUNT, ADMIN, Step
from ..services import rows
from . import http, user_commands
from .frameworks import django_profiles
from .frameworks.base import Application
from .identity import NAMES, password_hashes
from .session import Session, configured_login

# The paths of such a step.
SETTINGS, DJANGO, PROFILE, SESSION = "settings", "django", "profile", "session"
COMMAND, ROW, RESET = "command", "row", "reset"
# The command's words, or the number of the form in which the password is stored.
_DETAIL = Slot("body", "")

HOW = {
    SETTINGS: "the account that the set-up names",
    DJANGO: "an account that the operator has made",
    PROFILE: "an account that the operator has made, with a row in each table that extends an account",
    SESSION: "an account that the operator has made",
    COMMAND: "an account that the project's own command has made",
    ROW: "an account that was put into the table of users",
    RESET: "an account that the application makes for itself, with another name and password",
}


class NoAccount(Exception):
    """This application cannot be given one in this way."""


def to_sign_in_with(application: Application, actor: str) -> Iterator[Step]:
    """Those that a sign-in must follow, the most faithful first."""
    if application.makes_whole_accounts:
        yield from (Step(actor, ACCOUNT, how) for how in (DJANGO, PROFILE))
        return
    for words in user_commands.command_lines(NAMES[actor], is_administrator=actor == ADMIN):
        yield Step(actor, ACCOUNT, COMMAND, {_DETAIL: Value(words)})
    for how in (ROW, RESET) if actor == ADMIN else (ROW,):
        for number, _ in enumerate(password_hashes()):
            yield Step(actor, ACCOUNT, how, {_DETAIL: Value(str(number))})


def make(application: Application, step: Step) -> Session | None:
    """Gives a session, unless a sign-in is to follow."""
    is_administrator, name, detail = step.actor == ADMIN, NAMES[step.actor], step.values.get(_DETAIL, Value("0")).text
    if step.path == SETTINGS:
        return as_configured(application)
    if step.path in (DJANGO, SESSION):
        session = application.credentials(is_administrator=is_administrator)
        is_made = session is not None
    elif step.path == PROFILE:
        session = application.credentials(is_administrator=is_administrator) or Session()
        # Models often ask middleware whose request saves them, so the last request is this account's own.
        application.send(session.attach(http.build("GET", b"/", Case(), Observation())))
        is_made = django_profiles.make(name)
    elif step.path == COMMAND:
        session, is_made = None, user_commands.run(application, detail)
    else:
        session, stored = None, list(password_hashes())[int(detail)]
        if step.path == ROW:
            is_made = rows.plant_account(name, stored, is_administrator=is_administrator)
        else:
            is_made = rows.take_over_first_account(name, stored)
    if not is_made:
        raise NoAccount(f"no account could be made by `{step.path}`")
    return session if step.path == SESSION else None


def as_configured(application: Application) -> Session:
    if not configured_login:
        raise NoAccount("oraculum.toml has no `login`")
    session = Session(configured_login["cookies"], None, configured_login["headers"])
    if path := configured_login["path"]:
        kind = "json" if configured_login["json"] else "form"
        fields = {**session.fetch_fields(application.send, path.encode()), **configured_login[kind]}
        case = Case({Slot(kind, name): Value(text) for name, text in fields.items()})
        response = application.send(session.attach(http.build("POST", path.encode(), case, Observation())))
        session.learn(response, path.encode())
        session.learn_token(response)
        if response.code >= 400 or not (session.cookies or session.token):
            failure = f"signing in at {path} gave status {response.code} and no session"
            raise Blocked(f"{failure}; fix `login` in oraculum.toml")
    return session
