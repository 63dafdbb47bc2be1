"""Stands in for the mail server. It speaks SMTP, takes any credentials, and keeps what it is given in an outbox."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..hooks import state
from .servers import switchboard

PORTS = (25, 465, 587, 1025, 2525)

_OK = "250 2.0.0 OK"
_OUT_OF_ORDER = "503 5.5.1 Bad sequence of commands"
_SIGNED_IN = "235 2.7.0 Authentication successful"
# Base64 for "Username:" and "Password:".
_PROMPTS = {"PLAIN": ["334 "], "LOGIN": ["334 VXNlcm5hbWU6", "334 UGFzc3dvcmQ6"]}
_PATH = re.compile(r"(?:FROM|TO):\s*(?:<(.*)>|([^\s<>]+))(?: [^<>]*)?", re.IGNORECASE)
# What no server objects to. Most also take a name without a domain.
_PLAIN_ADDRESS = re.compile(r"[\w!#$%&'*+/=?^`{|}~.-]+(@[\w.-]+)?")


class Message(NamedTuple):
    # Those of the envelope, in lower case. They alone get it, whatever its headers say.
    recipients: tuple[str, ...]
    data: bytes


# Each is told of a message as it is sent.
listeners: list[Callable[[Message], None]] = []

_outbox: list[Message] = []
_saved: tuple[Message, ...] = ()


def deliver(recipients: Iterable[str], data: bytes) -> None:
    message = Message(tuple(one.lower() for one in recipients), data)
    state.seen.assume("a mail server accepts the mail that the application sends")
    _outbox.append(message)
    for listener in listeners:
        listener(message)


def check_recipient(address: str) -> None:
    """A real server may refuse an odd address, and the request would then end before its input came any further."""
    if not _PLAIN_ADDRESS.fullmatch(address):
        state.note_unfaithful(address, "the input was first used as a mail address, and the stand-in accepts any")


def sent_to(address: str) -> list[bytes]:
    """The oldest first."""
    return [one.data for one in _outbox if address.lower() in one.recipients]


def snapshot() -> tuple[Message, ...]:
    global _saved
    _saved = tuple(_outbox)
    return _saved


def restore() -> bool:
    has_changed = len(_outbox) != len(_saved)
    _outbox[:] = _saved
    return has_changed


def load(saved: tuple[Message, ...]) -> None:
    global _saved
    _outbox[:] = _saved = saved


class Connection:
    """The server's side of one conversation."""

    greeting = b"220 mail.invalid ESMTP\r\n"

    def __init__(self) -> None:
        self._unread = b""
        self._has_started_tls = False
        # The replies to the lines that an AUTH command has yet to be followed by.
        self._auth_replies: list[str] = []
        # None before MAIL, and outside DATA.
        self._recipients: list[str] | None = None
        self._lines: list[bytes] | None = None

    def answer(self, data: bytes) -> bytes:
        """The client may send part of a line, or many."""
        *lines, self._unread = (self._unread + data).split(b"\n")
        replies = (self._to_command(line) if self._lines is None else self._to_data(line) for line in lines)
        return "".join(f"{reply}\r\n" for reply in replies if reply).encode()

    def _to_data(self, line: bytes) -> str | None:
        assert self._lines is not None
        # Only a dot between two whole line ends finishes a message.
        is_after_line = not self._lines or self._lines[-1].endswith(b"\r\n")
        if not (line == b".\r" and is_after_line):
            self._lines.append(line.removeprefix(b".") + b"\n")
            return None
        deliver(self._recipients or (), b"".join(self._lines))
        self._recipients = self._lines = None
        return _OK

    def _to_command(self, line: bytes) -> str:
        text = line.decode(errors="replace").strip()
        if self._auth_replies and text == "*":
            self._auth_replies = []
            return "501 5.7.0 Authentication cancelled"
        if self._auth_replies:
            return self._auth_replies.pop(0)
        verb, _, rest = text.partition(" ")
        verb = verb.upper()
        if verb in ("EHLO", "HELO", "RSET", "STARTTLS"):
            self._recipients = None
        if verb == "EHLO":
            offers = ["mail.invalid", "8BITMIME", "SMTPUTF8", *["STARTTLS"] * (not self._has_started_tls)]
            return "".join(f"250-{one}\r\n" for one in offers) + f"250 AUTH {' '.join(_PROMPTS)}"
        if verb == "STARTTLS":
            # The client's TLS is left out too, so the conversation goes on as it is.
            self._has_started_tls = True
            return "220 2.0.0 Ready to start TLS"
        if verb == "AUTH":
            return self._to_auth(*rest.upper().split())
        if verb in ("MAIL", "RCPT", "DATA"):
            return self._to_envelope(verb, rest)
        others = {"HELO": _OK, "RSET": _OK, "NOOP": _OK, "VRFY": "252 2.0.0 Cannot verify", "QUIT": "221 2.0.0 Bye"}
        return others.get(verb, "502 5.5.2 Command not recognised")

    def _to_auth(self, mechanism: str = "", *given: str) -> str:
        if mechanism not in _PROMPTS:
            return "504 5.5.4 Unknown mechanism"
        reply, *self._auth_replies = [*_PROMPTS[mechanism][bool(given) :], _SIGNED_IN]
        return reply

    def _to_envelope(self, verb: str, rest: str) -> str:
        if (self._recipients is None) != (verb == "MAIL") or (verb == "DATA" and not self._recipients):
            return _OUT_OF_ORDER
        if verb == "DATA":
            self._lines = []
            return "354 End data with <CR><LF>.<CR><LF>"
        path = _PATH.fullmatch(rest)
        address = (path[1] or path[2] or "") if path else ""
        if path is None or (verb == "RCPT" and not address):
            return "501 5.1.3 Bad address syntax"
        if self._recipients is None:
            self._recipients = []
        else:
            check_recipient(address)
            self._recipients.append(address)
        return _OK


def skip_asyncio_start_tls(base_events: Any) -> None:
    async def start_tls(_loop: Any, transport: Any, *_: Any, **__: Any) -> Any:
        return transport

    base_events.BaseEventLoop.start_tls = start_tls


def patch_aiosmtplib(smtp: Any) -> None:
    """It may connect in a task of its own, whose stack does not show the client."""
    connect = smtp.SMTP.connect

    async def connect_for_mail(*args: Any, **kwargs: Any) -> Any:
        token = switchboard.meant.set("mail")
        try:
            return await connect(*args, **kwargs)
        finally:
            switchboard.meant.reset(token)

    smtp.SMTP.connect = connect_for_mail


# Each is applied when its module is imported.
PATCHES: tuple[tuple[str, Callable[[Any], None]], ...] = (
    ("asyncio.base_events", skip_asyncio_start_tls),
    ("aiosmtplib.smtp", patch_aiosmtplib),
)
