"""Keeps the mail that the project sends by smtplib or by Django, for the steps that read it."""

from __future__ import annotations

import email
import email.policy
import smtplib
import sys
import time
from typing import Any

SENT: list[tuple[list[str], bytes]] = []  # The recipients of each message, and the message.
SECONDS_FOR_MAIL = 2.0  # A thread may send it after the reply.


def catch_mail() -> None:
    def sendmail(_client: Any, _sender: str, to: Any, message: Any, *_: Any, **__: Any) -> dict[str, Any]:
        SENT.append(([to] if isinstance(to, str) else list(to), message.encode() if type(message) is str else message))
        return {}

    def answering(code: int) -> Any:
        return lambda *_, **__: (code, b"")

    def create(client: Any, *_: Any, **__: Any) -> None:
        # Without a name of its own, it would look one up.
        create_client(client, local_hostname="localhost")

    create_client = smtplib.SMTP.__init__
    codes = {"connect": 220, "starttls": 220, "ehlo": 250, "helo": 250, "login": 235, "docmd": 221, "noop": 250}
    stand_ins = {"__init__": create, "sendmail": sendmail, **{name: answering(code) for name, code in codes.items()}}
    for name, stand_in in stand_ins.items():
        setattr(smtplib.SMTP, name, stand_in)


def mail_to(address: str) -> str:
    """The subject and the text of each message, the newest first."""
    deadline, texts = time.monotonic() + SECONDS_FOR_MAIL, list[str]()
    while not (messages := messages_to(address)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for data in reversed(messages):
        message: Any = email.message_from_bytes(data, policy=email.policy.default)
        parts = [part for part in message.walk() if part.get_content_maintype() == "text"]
        texts += [f"Subject: {message.get('Subject', '')}\n", *(part.get_content() for part in parts), ""]
    return "\n".join(texts).replace("\r\n", "\n")


def messages_to(address: str) -> list[bytes]:
    by_django = getattr(sys.modules.get("django.core.mail"), "outbox", [])
    every = [*SENT, *((one.recipients(), one.message().as_bytes()) for one in by_django)]
    return [data for to, data in every if address in (one.lower().rpartition("<")[2].rstrip(">") for one in to)]
