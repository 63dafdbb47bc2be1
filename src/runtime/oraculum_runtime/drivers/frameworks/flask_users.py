"""Makes a user for Flask-Login, where the application has no route that would."""

from __future__ import annotations

from typing import Any

from ...core.observation import Response
from ...services import rows, storage
from ..http import CLIENT, HOST
from ..identity import ADMINISTRATOR, PASSWORD, USER
from ..session import Session


def signed_in(application: Any, *, is_administrator: bool) -> Session | None:
    extension = application.extensions.get("sqlalchemy")
    if extension is None or not hasattr(application, "login_manager"):
        return None
    from flask import session
    from flask_login import login_user

    name = ADMINISTRATOR if is_administrator else USER
    model = next(kind for kind in _subclasses(getattr(extension, "db", extension).Model) if hasattr(kind, "get_id"))
    storage.snapshot()
    rows.plant_account(name, PASSWORD, is_administrator=is_administrator, table=model.__table__.name)
    with application.test_request_context(base_url=f"https://{HOST}", environ_base={"REMOTE_ADDR": CLIENT}):
        columns = [column.key for column in model.__table__.columns]
        own = (name, f"{name}@mail.invalid")
        login_user(next(user for user in model.query if any(getattr(user, key, None) in own for key in columns)))
        response = application.response_class()
        application.session_interface.save_session(application, session, response)
    browser = Session()
    browser.learn(Response(response.status, list(response.headers), ""))
    return browser


def _subclasses(kind: Any) -> list[Any]:
    return [inner for child in kind.__subclasses__() for inner in (child, *_subclasses(child))]
