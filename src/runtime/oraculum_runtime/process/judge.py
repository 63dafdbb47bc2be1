"""Gives the verdict on three observations. This process never imports the target or a harness."""

from __future__ import annotations

import functools
import re
from dataclasses import replace

from .. import oracles
from ..core import protocol, workspace
from ..core.inputs import OPERATORS_KINDS, Case, Slot
from ..core.markers import HARMLESS, MARKER, has_marker, has_word
from ..core.observation import Observation
from ..core.secret_names import is_secret_parameter
from ..core.workspace import printable
from ..oracles.command import Command
from ..oracles.shared.base import Evidence, Oracle, Unproven
from .channel import Channel

_SHOWN_CHARACTERS = 2000
_ACCESS = ("anonymous", "user", "admin", "caller", "file")
# In any other, the text is a part of a document or an archive, and not the argument itself.
_PLAIN_SHAPES = {"bytes", "list", "among"}
# A file, or a member of one, that is meant to be a command, whatever the tool puts round it.
_NAMES_COMMAND = re.compile(r"(^|[-_.:])(command|cmd|script|hook|run|shell)s?(\.[0*])?$")
_MAY_BE_CHOSEN = ("argument", "content", "member")
# Any other slot of a victim's request needs more than a link: a form, a CSRF token, or a cookie that was planted.
_IN_A_LINK = ("query", "path")


def main() -> None:
    parent = Channel()
    for request in parent:
        workspace.configure(request["root"], request["scratch"])
        try:
            parent.send(judge(request))
        except Unproven as why:
            parent.send(protocol.Unproven(event="unproven", reason=str(why)))
        except Exception as error:
            reason = f"the observations could not be read ({type(error).__name__})"
            parent.send(protocol.Unproven(event="unproven", reason=reason))


def judge(request: protocol.Judge) -> protocol.Proven:
    oracle = oracles.named(request["oracle"], request["strategy"])
    cases = {role: Case.from_json(request["inputs"][role]) for role in protocol.ROLES}
    runs = {role: Observation.from_text(request["observations"][role]) for role in protocol.ROLES}
    for role in protocol.ROLES:
        runs[role].sent = cases[role].texts()
    where = _marked_slot(cases["probe"]) if not oracle.needs_probe else _only_difference(cases)
    evidence = oracle.decide(*runs.values())
    probe = runs["probe"]
    if oracle.needs_victim and where and where.name.startswith("__Host-") and not probe.is_stored:
        raise Unproven("only the site itself can set that cookie in a victim's browser")
    if probe.asked_first != runs["control"].asked_first:
        probe.unfaithful = (
            probe.unfaithful or "another server was first asked about the input, and its stand-in accepts anything"
        )
    if probe.unfaithful:
        raise Unproven(f"it fired, but {probe.unfaithful}")
    value, usual, marked = _excerpts(evidence)
    return {
        "event": "proven",
        "summary": printable(evidence.summary),
        "evidence": oracle.evidence,
        "slot": printable(str(where or "")),
        "probe": printable(probe.probe),
        "request": printable(probe.request),
        "sink_value": value,
        "harmless_value": usual,
        "injected": marked,
        "trace": probe.trace,
        "assumptions": [printable(text) for text in _assumptions(oracle, evidence, probe, cases["probe"], where)],
        "harmless_reply": _reply(runs["harmless"]),
        "access": probe.access if probe.access in _ACCESS else None,
        "is_chosen_by_caller": _is_chosen_by_caller(oracle, where, cases, runs),
        "tasks": [{"after": int(one["after"]), "text": printable(one["text"])} for one in probe.tasks],
    }


def _is_chosen_by_caller(
    oracle: Oracle, where: Slot | None, cases: dict[protocol.Role, Case], runs: dict[protocol.Role, Observation]
) -> bool:
    case = cases["harmless"]
    if where and where.kind == "argument" and not where.name.startswith("name "):
        # Of a member, its own name counts. An encoding does not change what the argument is meant for.
        name = next(reversed(re.findall(r"[^\W\d]\w*", where.name)), "")
        if oracle.is_meant_as_syntax(name, runs["harmless"], cases["probe"].values[where].text):
            return True
    if where is None or where.kind not in _MAY_BE_CHOSEN or not set(case.values[where].encodings) <= _PLAIN_SHAPES:
        return False
    if where.kind == "argument":
        return oracle.is_chosen_by(where.name, case.values[where].text, runs["harmless"])
    if isinstance(oracle, Command) and _NAMES_COMMAND.search(where.name):
        return True
    # Other files may feed the same sink, and only the marker tells this one from them.
    own = replace(runs["control"], records=[one for one in runs["control"].records if has_marker(one["text"])])
    # A file that is run as statements is a program, whatever its argument is called.
    is_program = where.kind == "content" and any(one.get("mode") == "exec" for one in own.records)
    return oracle.is_chosen_by("code" if is_program else where.name, cases["control"].values[where].text, own)


def _reply(seen: Observation) -> protocol.Reply:
    return {"status": seen.response.code if seen.response else None, "error": seen.error and printable(seen.error)}


def _marked_slot(case: Case) -> Slot | None:
    return next((where for where, value in case.values.items() if has_marker(value.text)), None)


def _only_difference(cases: dict[protocol.Role, Case]) -> Slot:
    """The slot that carries the probe. A harness chose these inputs, so they are checked like any other claim."""
    probe = cases["probe"]
    marked = [where for where, value in probe.values.items() if has_marker(value.text)]
    if not marked or any(has_marker(value.text) for _, value in probe.reading):
        raise Unproven("one slot must carry the marker")
    where = marked[0]
    for case in cases.values():
        if functools.reduce(Case.without, marked, case) != functools.reduce(Case.without, marked, probe):
            raise Unproven("the harmless inputs differ from the probe in more than its slot")
        if where not in case.values or any(
            case.values.get(confirmation) != case.values[where] for confirmation in marked
        ):
            raise Unproven("one slot must carry the marker, and any other that does must repeat it")
    control, harmless = cases["control"].values[where].text, cases["harmless"].values[where].text
    if not has_marker(control) or control.replace(MARKER, HARMLESS) != harmless:
        raise Unproven("the control must be the harmless input with the marker in it")
    return where


def _assumptions(oracle: Oracle, evidence: Evidence, probe: Observation, case: Case, where: Slot | None) -> list[str]:
    assumptions = [*probe.assumptions, *evidence.assumptions]
    for other, value in case.values.items():
        if other.kind in OPERATORS_KINDS:
            continue
        if other != where and is_secret_parameter(other.name) and not has_word(value.text) and len(value.text) > 1:
            assumptions.append(f"an outsider knows the value of {other}, which was read from the code")
    if where and (where.kind == "argument" or probe.access in ("caller", "file")):
        # Of a file, the driver has said it already.
        assumptions += [f"an outsider controls {where}"] * (where.kind == "argument")
    elif oracle.needs_victim and probe.is_stored:
        assumptions.append("the victim's page shows what the outsider's request stored")
        assumptions += ["others can open that page, though only its author was seen to"] * probe.is_read_by_sender
    elif where and oracle.needs_victim and not where.kind.startswith(_IN_A_LINK):
        assumptions.append(f"an outsider can set {where} in the victim's request")
    return list(dict.fromkeys(assumptions))


def _excerpts(evidence: Evidence) -> tuple[str, str, tuple[int, int]]:
    """Both values cut to the part around the marker, and the characters of the first that the input changed."""
    value, usual = _around(printable(evidence.value), MARKER), _around(printable(evidence.harmless_value), HARMLESS)
    start = _shared_start(value, usual)
    end = len(value) - _shared_start(value[start:][::-1], usual[start:][::-1])
    marker = value.lower().find(MARKER)
    return value, usual, (min(start, marker), max(end, marker + len(MARKER))) if marker >= 0 else (start, end)


def _shared_start(one: str, other: str) -> int:
    return next((index for index, (a, b) in enumerate(zip(one, other)) if a != b), min(len(one), len(other)))


def _around(text: str, word: str) -> str:
    """A long value is cut to whole lines where it can be, so that both excerpts start alike."""
    if len(text) <= _SHOWN_CHARACTERS:
        return text
    middle = max(text.lower().find(word), 0)
    start = max(text.rfind("\n", 0, middle) + 1, middle - _SHOWN_CHARACTERS // 2)
    line_end = text.find("\n", middle)
    end = min(len(text) if line_end < 0 else line_end, middle + _SHOWN_CHARACTERS // 2)
    return text[start:end]
