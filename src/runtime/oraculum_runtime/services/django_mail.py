"""Takes Django's mail to the outbox, whether its settings name a server, a provider's API, a file or the console."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from email.utils import parseaddr
from typing import Any

from ..hooks import state
from . import mail

_SMTP = "django.core.mail.backends.smtp.EmailBackend"
# With this one the project has chosen to send nothing.
_DUMMY = "django.core.mail.backends.dummy.EmailBackend"


def adjust(settings: Any) -> None:
    # Since Django 6.1 a project may have several backends, and then has no EMAIL_BACKEND.
    if hasattr(settings, "MAILERS"):
        settings.MAILERS = {alias: _mailer(one) for alias, one in settings.MAILERS.items()}
    elif settings.EMAIL_BACKEND != _DUMMY and not str(settings.EMAIL_BACKEND).startswith(__name__):
        Outbox.replaced = str(settings.EMAIL_BACKEND)
        settings.EMAIL_BACKEND = f"{__name__}.Outbox"


def _mailer(given: dict[str, Any]) -> dict[str, Any]:
    backend = str(given.get("BACKEND", _SMTP))
    if backend == _DUMMY or backend.startswith(__name__):
        return given
    return {"BACKEND": f"{__name__}.Outbox", "OPTIONS": {"replaced": backend}}


class Outbox:
    """A backend that needs no settings and opens no connection, which an oracle might take for the sink's own."""

    replaced = _SMTP

    def __new__(cls, *args: Any, **options: Any) -> Any:
        # A server that the code names may be one that an outsider chose, so that connection is made and seen.
        if options.get("host") and options.pop("replaced", cls.replaced) == _SMTP:
            return importlib.import_module("django.core.mail.backends.smtp").EmailBackend(*args, **options)
        return super().__new__(cls)

    def __init__(self, fail_silently: bool = False, **options: Any) -> None:
        self.fail_silently, self.alias = fail_silently, options.get("alias")
        self.replaced = options.get("replaced", self.replaced)

    def open(self) -> bool:
        return False

    def close(self) -> None:
        """Nothing was opened."""

    def __enter__(self) -> Outbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send_messages(self, messages: Iterable[Any]) -> int:
        addressed = [one for one in messages if one.recipients()]
        for one in addressed:
            # As in Django's own backends, this is what refuses a line break in a header.
            data = one.message().as_bytes()
            recipients = [str(given) for given in one.recipients()]
            for given in recipients if self.replaced == _SMTP and not self.fail_silently else ():
                mail.check_recipient(parseaddr(given)[1] if given.endswith(">") else given)
            if self.replaced != _SMTP:
                state.seen.assume(f"mail that is given to `{self.replaced}` comes to its recipients")
            mail.deliver((parseaddr(given)[1] for given in recipients), data)
        return len(addressed)
