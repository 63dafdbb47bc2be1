"""The requests and replies of one call, as the analyst is shown them and can take them to the repeater."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..core import protocol
from ..core.inputs import Case, Slot, Value
from ..core.observation import Observation, Response
from ..core.scenario import ACCOUNT, MAIL, Step
from ..core.workspace import printable
from ..drivers import request_text
from ..drivers.applications import load_application
from ..drivers.base import Entry
from ..drivers.identity import PASSWORD
from ..drivers.player import text_of_reply
from ..drivers.route_table import table_of
from ..drivers.scenario_entry import ScenarioEntry
from ..drivers.session import CSRF_NAME
from ..drivers.web import WebEntry
from ..hooks import templates

# Of a reply to the analyst, of one that is stored, and of one on the way to signing in.
_SENT_CHARACTERS, _STORED_CHARACTERS, _SIGN_IN_CHARACTERS = 60_000, 8000, 400

Exchange = tuple[Step, str, "Response | None"]


def sent_values(entry: Entry, case: Case) -> list[Mapping[Slot, Value]]:
    return [step.values for step, _, _ in entry.exchanges] if isinstance(entry, ScenarioEntry) else [case.values]


def describe(
    entry: Entry, case: Case, seen: Observation, numbers: Mapping[int, int] | None
) -> list[protocol.ExchangeData]:
    """For a call that has just been made with its request described."""
    if not isinstance(entry, WebEntry):
        returned = Response("returned", [], seen.returned) if seen.returned is not None else seen.response
        call = _data((Step("caller", "", ""), seen.request, returned), None, None, _STORED_CHARACTERS)
        return [{**call, "title": printable(str(entry))}]
    if isinstance(entry, ScenarioEntry):
        played, varied = entry.exchanges, entry.steps[entry.varied].key
    else:
        step = Step("anonymous", entry.method, entry.path, case.values)
        played, varied = [(step, seen.request, seen.response)], step.key
    most = _STORED_CHARACTERS if numbers is None else _SENT_CHARACTERS
    numbers = _numbers([step for step, _, _ in played], varied) if numbers is None else numbers
    replies = {step.key: reply for step, _, reply in played}
    table = table_of(load_application(entry.app))

    def placeholders(step: Step) -> dict[Slot, str]:
        texts = {}
        for where, taken in step.taken.items():
            if taken.step in numbers:
                texts[where] = request_text.placeholder_for(taken, numbers[taken.step])
            elif CSRF_NAME.search(where.name) or (reply := replies.get(taken.step)) is None:
                texts[where] = request_text.TOKEN
            else:
                texts[where] = (taken._replace(prefix="").read(text_of_reply(reply)) or Value("")).text
        return texts

    return [
        _data(one, request_text.write(one[0], placeholders(one[0]), table), numbers[one[0].key], most)
        if one[0].key in numbers
        else _data(one, None, None, _SIGN_IN_CHARACTERS)
        for one in played
    ]


def _numbers(steps: Sequence[Step], varied: int) -> dict[int, int]:
    """For the steps that the repeater would not add by itself."""
    needed = {varied, *(step.key for step in steps[-1:])}
    confirming = _confirming(steps)
    for step in reversed(steps):
        signs_in = step.method == ACCOUNT or step.keeps or _has_password(step) or step.key in confirming
        if step.key in needed or not (signs_in or (step.method == "GET" and not step.values)):
            needed.add(step.key)
            sources = {taken.step for where, taken in step.taken.items() if not CSRF_NAME.search(where.name)}
            needed |= {one.key for one in steps if one.key in sources and one.method in ("GET", MAIL)}
    return {key: number for number, key in enumerate((one.key for one in steps if one.key in needed), 1)}


def _has_password(step: Step) -> bool:
    return any(one.text == PASSWORD for one in step.values.values())


def _confirming(steps: Sequence[Step]) -> set[int]:
    """The steps that read the mail which a sign-up has sent, and act on it."""
    keys, is_after_password = set[int](), False
    for step in steps:
        if (step.method == MAIL and is_after_password) or any(one.step in keys for one in step.taken.values()):
            keys.add(step.key)
        elif step.method != "GET":
            is_after_password = _has_password(step)
    return keys


def _data(exchange: Exchange, text: str | None, number: int | None, most: int) -> protocol.ExchangeData:
    step, request, reply = exchange
    reply = reply or Response("", [], "")
    return {
        "actor": step.actor,
        "title": printable(request.partition("\n")[0].removesuffix(" HTTP/1.1") or str(step)),
        "request": _cut(request, most),
        "status": printable(reply.status),
        "headers": [(printable(name), printable(value)) for name, value in reply.headers],
        "body": _cut(templates.unmarked(reply.body), most),
        "text": text and printable(text),
        "number": number,
    }


def _cut(text: str, most: int) -> str:
    return printable(text if len(text) <= most else f"{text[:most]}\n… and {len(text) - most} more characters")
