"""What an actor finds in its own mailbox, and the rules that keep it out of anybody else's."""

from __future__ import annotations

import email
import email.policy
from collections.abc import Sequence
from email.message import Message

from ..core.markers import FOUNDER
from ..core.observation import Response
from ..core.scenario import ADMIN, ANONYMOUS, MAIL, OTHER_USER, USER, Step
from ..hooks import templates
from ..services import mail
from .identity import NAMES, address_of

# The outsider has one address, with an account or without. An administrator's is the one that it signed up with.
OUTSIDERS = address_of(NAMES[USER])
ADDRESSES = {
    ANONYMOUS: OUTSIDERS,
    USER: OUTSIDERS,
    OTHER_USER: address_of(NAMES[OTHER_USER]),
    ADMIN: address_of(FOUNDER),
}


def reading(actor: str) -> Step:
    return Step(actor, MAIL, ADDRESSES[actor], is_setup=actor == ADMIN)


def count(actor: str) -> int:
    return len(mail.sent_to(ADDRESSES[actor]))


def read(actor: str) -> Response:
    """The newest message first, so that a value is taken from that."""
    text = "\n".join(map(_text_of, reversed(mail.sent_to(ADDRESSES[actor]))))
    return Response("200 OK" if text else "404 No mail", [], text)


def _text_of(data: bytes) -> str:
    """The subject and each part that is text, as a mail program shows them."""
    message = email.message_from_bytes(data, policy=email.policy.default)
    parts = [_decoded(part) for part in message.walk() if part.get_content_maintype() == "text"]
    text = "\n".join([f"Subject: {message.get('Subject', '')}\n", *parts, ""])
    return templates.unmarked(text.replace("\r\n", "\n"))


def _decoded(part: Message) -> str:
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    try:
        return data.decode(part.get_content_charset("utf-8"), "replace")
    except LookupError:
        return data.decode("latin-1")


def misuse(steps: Sequence[Step]) -> str | None:
    """Why these steps would give an outsider what was mailed to somebody else."""
    for place, step in enumerate(steps):
        if step.method != MAIL:
            continue
        if step.path != ADDRESSES[step.actor]:
            return f"in step {place + 1}, `{step.actor}` can read only the mail to {ADDRESSES[step.actor]}"
        takers = [one for one in steps if any(taken.step == step.key for taken in one.taken.values())]
        if step.path != OUTSIDERS and any(one.actor != step.actor for one in takers):
            return f"only `{step.actor}` can use the mail of step {place + 1}"
        # Later mail to an administrator may ask it to approve of the outsider.
        is_first = all(one.actor == ADMIN for one in steps[:place])
        if step.actor == ADMIN and not (is_first and all(one.is_setup for one in (step, *takers))):
            return f"in step {place + 1}, an administrator's mail can serve only the set-up, before anybody else acts"
    return None


def is_chosen_by_administrator(steps: Sequence[Step]) -> bool:
    """Whether one has typed the outsider's address, as for an invitation or for the site's own notices."""
    typed = (value.text for step in steps if step.actor == ADMIN and step.is_request for value in step.values.values())
    return any(OUTSIDERS in text.lower() for text in typed)
