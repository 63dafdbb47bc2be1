"""Finds the scenarios of calls for one sink. Tests only propose: each is played here with no mock and no fixture."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

from ... import oracles
from ...core import protocol, workspace
from ...core.errors import Blocked
from ...core.protocol import AN_OBJECT
from ...core.sites import Sink
from ...drivers.calls.program import Program
from ...drivers.loader import is_nested
from ..execution import Runner
from .construction import Construction
from .trials import Trial, Trials
from .trimming import trimmed, with_defences, without_side_calls

_MAX_SCENARIOS = 6
_MAX_NEAR = 2
_MAX_CONSTRUCTED = 3
_MAX_TEXTS, _MAX_TEXT_LENGTH = 4, 2000
# Of the time: for trying the proposals, for building from signatures, and for trimming.
_SHARES = (0.25, 0.5, 0.25)


def find_calls(task: protocol.FindCalls, emit: protocol.Emit) -> protocol.Mapped:
    goal, seconds = task["goal"], task["seconds"]
    runner = Runner(Sink.from_json(goal["sink"]), oracles.named(goal["oracle"], task["strategy"]))
    trials = Trials(runner, task["avoided"], emit)
    entries = {one["target"]: one for one in goal["entries"] if one["kind"] == "function"}
    found: list[Trial] = []
    trials.allow(seconds * _SHARES[0])
    with trials.until_time_runs_out("the tests' calls were all tried"):
        for target, *statements in (one for one in task["proposals"] if one[0] in entries):
            trial = trials.run(defended := with_defences(statements), entries[target])
            # An earlier call may have needed what only the test could give it.
            if not (trial and trial.progress.is_entered) and (bare := without_side_calls(defended)) != defended:
                trial = trials.run(bare, entries[target])
            found += filter(None, [trial])
    if not any(one.progress.has_arrived for one in found):
        texts = list(dict.fromkeys(_texts_in([one for one in task["proposals"] if one[0] != AN_OBJECT])))[:_MAX_TEXTS]
        recipes = [(one[1].split(), one[2]) for one in task["proposals"] if one[0] == AN_OBJECT]
        named = [one for target, one in entries.items() if not is_nested(target)]
        chosen = named[:_MAX_CONSTRUCTED]
        for entry in named[_MAX_CONSTRUCTED:]:
            trials.say(f"no calls were built for {entry['target']}, since only {_MAX_CONSTRUCTED} entries get any")
        for entry in chosen:
            trials.allow(seconds * _SHARES[1] / len(chosen))
            found += Construction(entry, trials, texts, recipes).run()
    best = _most_different(found)
    trials.allow(seconds * _SHARES[2])
    with trials.until_time_runs_out("the calls were all trimmed"):
        for index, trial in enumerate(best):
            best[index] = trimmed(trial, trials)
    is_reached = any(one.progress.is_reached for one in best)
    scenarios = {tuple(one.entry.statements): one.entry.to_json() for one in best}
    files = sorted({workspace.relative(file) for one in best for file in one.trace.files})
    place = protocol.Found(
        scenarios=list(scenarios.values()), files=files, lines={}, is_reached=is_reached, is_settled=False
    )
    return {
        "event": "mapped",
        "goals": {goal["key"]: place},
        "lines": {},
        "requests": trials.count,
        "unanswered": [],
        "actors": {},
    }


def _texts_in(proposals: list[list[str]]) -> Iterator[str]:
    """Calls that went round the entries cannot be used, but what they were given can."""
    for _, *statements in proposals:
        with contextlib.suppress(Blocked):
            texts = [repr(datum.node.value) for datum in Program(with_defences(statements)).data.values()]
            yield from sorted((text for text in texts if len(text) <= _MAX_TEXT_LENGTH), key=len)[-1:]


def _most_different(found: list[Trial]) -> list[Trial]:
    """Of those that came furthest, the shortest, and then each time the one that runs most new code."""
    found = [one for one in found if one.progress.is_entered and one.entry.slots] or [
        one for one in found if one.progress.is_reached
    ]
    furthest = max((one.progress[:2] for one in found), default=())
    left = sorted((one for one in found if one.progress[:2] == furthest), key=lambda one: one.size)
    left.sort(key=lambda one: one.progress[:-1], reverse=True)
    chosen, covered = left[:1], set[object]()
    most = _MAX_SCENARIOS if any(one.progress.is_reached for one in left) else _MAX_NEAR
    while len(chosen) < min(len(left), most):
        covered |= _features(chosen[-1])
        rest = [one for one in left if one not in chosen]
        chosen.append(max(rest, key=lambda one: len(_features(one) - covered) / (1 + one.size) ** 0.5))
    return chosen


def _features(trial: Trial) -> set[object]:
    """With the kinds of archive, since the code that tells those apart is often not the project's."""
    return {*trial.trace.edges, *re.findall(r"archive\('[\w.]+'", "".join(trial.entry.statements))}
