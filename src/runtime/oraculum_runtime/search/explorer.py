"""Steps one to three: markers in every slot, probes where they arrive, constants to pass the guards."""

from __future__ import annotations

import itertools
import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from types import CodeType
from typing import Any

from .. import encoders, workspace
from ..drivers.base import Entry
from ..execution import Runner
from ..inputs import Case, Slot, Value
from ..markers import HARMLESS, MARKER
from ..observation import Observation
from .constants import Dictionary
from .coverage import Edge, Trace
from .opening import Attempt, Opening, minimise
from .status import Finished, Status

# Forms that input often has to take. The fillers survive a target that trims its ends.
_COMMON_FORMS = (
    *(("", "z"), ("z", ""), ("zzzzzzzz", "zzzzzzzz"), ("1", ""), ("/", ""), ("", ".txt"), ("", ".png")),
    *(("http://", ""), ("https://", ""), ("", "@mail.invalid"), ("z ", ""), ("z,", ""), ("Z9!", "")),
)
_COMMON_TEXTS = ("", "0", "1", "true", "2000-01-01")
_COMMON_LITERALS = ("true", "1", "0", "null", "[]", "{}")
_SEPARATORS = (":", "/", ".", " ")
_MOST_PAIRED_GUARDS = 8
_LONGEST_FILLER = 4096
_MOST_CASES = 32
_MOST_DISCOVERIES = 12
# The rest of the budget is Atheris's.
_SHARE_OF_BUDGET = 0.6


class Explorer:
    def __init__(self, runner: Runner, status: Status, dictionary: Dictionary, chain: tuple[str, ...]) -> None:
        self.runner, self.oracle, self.status, self.dictionary = runner, runner.oracle, status, dictionary
        self.chain = chain
        self._sink_lines = {(os.path.join(workspace.root, site.file), site.span[0]) for site in runner.sink.sites}
        self.functions: dict[CodeType, dict[str, Any]] = {}
        # Harmless cases that each took a new path.
        self.cases: list[tuple[Entry, Case]] = []
        # Each opening that was probed, with its harmless run.
        self.openings: list[tuple[Opening, Observation]] = []
        self._unmarked: deque[tuple[Entry, Case]] = deque()
        self._unguessed: deque[tuple[Entry, Case]] = deque()
        self._tried: set[tuple[Any, ...]] = set()
        self._probed: set[tuple[Any, ...]] = set()

    def first_run(self, entry: Entry) -> tuple[Case, Observation]:
        """Runs harmless input, learning the entry's slots as it goes."""
        return self._fill(entry, Case())

    def start(self, entry: Entry, case: Case, seen: Observation) -> None:
        self._nominate_if_shown(entry, case, seen)
        for start in self.oracle.starts(case):
            self._enqueue(entry, start)
        if not seen.reached:
            # Code that picks its branch by which parameter is there takes only the first when all are.
            required = {where: value for where, value in case.values.items() if entry.is_required(where)}
            for where in list(entry.slots):
                self.consider(entry, Case({**required, where: entry.harmless(where)}))

    def _nominate_if_shown(self, entry: Entry, case: Case, seen: Observation) -> None:
        """For an oracle that needs no probe, any run may be the proof."""
        evidence = self.oracle.examine(seen, seen) if self.oracle.evidence == "observed" and seen.reached else None
        if evidence is None or "observed" in self.status.limits.known:
            return
        for where in [where for where in case.values if not entry.is_required(where)]:
            smaller = self.runner.run(entry, case.without(where))
            if smaller.reached and self.oracle.examine(smaller, smaller):
                case = case.without(where)
        inputs = dict.fromkeys(("harmless", "control", "probe"), case.to_json())
        self._announce({"signature": "observed", "entry": entry.to_json(), "inputs": inputs})

    def _announce(self, nomination: dict[str, Any]) -> None:
        # Atheris learns from comparisons, so it may have copied a secret that this process made up at import.
        self.status.emit({"event": "nominated", "needs_new_import": self.status.step == "atheris", **nomination})
        raise Finished("nominated")

    def try_seed(self, entry: Entry, text: str) -> None:
        case = next((case for owner, case in self.cases if owner is entry), Case())
        for where in list(entry.slots):
            self.consider(entry, case.put(where, Value(text)))

    def run(self) -> None:
        self.place_markers()
        self.status.step = "constants"
        while self._unguessed and self.status.share_used < _SHARE_OF_BUDGET:
            self._guess(*self._unguessed.popleft())

    def consider(self, entry: Entry, case: Case) -> bool:
        """Traces one case. If it takes a new path, it becomes a base for more."""
        return self._visit(entry, case)[2]

    def _visit(self, entry: Entry, case: Case) -> tuple[Observation, frozenset[Edge], bool]:
        trace = Trace()
        with trace.recording():
            seen = self.runner.run(entry, case)
        is_first_at_sink = (seen.reached and not self.status.reached) or self._is_first_on_sinks_line(trace)
        is_new = self._learn(trace, seen)
        self._nominate_if_shown(entry, case, seen)
        if is_new:
            values = {where: Value(self._harmless(value.text), value.encodings) for where, value in case.values.items()}
            filled = self._fill(entry, replace(case, values=values))[0]
            self._enqueue(entry, filled, is_first_at_sink=is_first_at_sink)
        return seen, frozenset(trace.edges), is_new

    def _is_first_on_sinks_line(self, trace: Trace) -> bool:
        def touches(edges: set[Edge]) -> bool:
            return any((file, line) in self._sink_lines for file, _, line in edges)

        return not self.status.reached and touches(trace.edges) and not touches(self.status.edges)

    def _harmless(self, text: str) -> str:
        return text.replace(self.oracle.carrier(MARKER), HARMLESS).replace(MARKER, HARMLESS)

    def _learn(self, trace: Trace, seen: Observation) -> bool:
        is_new = self.status.note_trace(trace, seen)
        if is_new:
            self.functions.update(trace.functions)
            self.dictionary.harvest(trace.functions)
        self.status.note(seen)
        return is_new

    def _fill(self, entry: Entry, case: Case) -> tuple[Case, Observation]:
        """Gives a harmless value to each slot that the target asks for and has not been offered before."""
        offered = len(entry.slots) if case.values else 0
        for _ in range(_MOST_DISCOVERIES):
            for where in entry.slots[offered:]:
                if where not in case.values and case.accepts(where):
                    case = case.put(where, entry.harmless(where))
            offered = len(entry.slots)
            trace = Trace()
            with entry.discovering(), trace.recording():
                seen = self.runner.run(entry, case)
            self._learn(trace, seen)
            entry.learn_from(trace.functions)
            seen.is_near |= any(file in trace.files for file, _ in self._sink_lines)
            if len(entry.slots) == offered:
                break
        return case, seen

    def _enqueue(self, entry: Entry, case: Case, *, is_first_at_sink: bool = False) -> None:
        if (len(self.cases) < _MOST_CASES or is_first_at_sink) and (entry, case) not in self.cases:
            self.cases.append((entry, case))
            for queue in (self._unmarked, self._unguessed):
                queue.insert(0 if is_first_at_sink else len(queue), (entry, case))
            self.status.corpus += 1

    def place_markers(self) -> None:
        while self._unmarked:
            entry, case = self._unmarked.popleft()
            plain = [opening for where in list(entry.slots) for opening in _openings(entry, case, where)]
            for opening in plain:
                self.try_opening(opening)
            for opening, encodings in itertools.product(plain, self.encodings(entry)):
                self.try_opening(replace(opening, encodings=encodings))

    def encodings(self, entry: Entry) -> list[tuple[str, ...]]:
        chains = [self.chain[start:] for start in range(len(self.chain))]
        if "json" in self.chain:
            keys = [word for word in self.dictionary.words if word.isidentifier()]
            chains += [encoders.as_member(self.chain, key) for key in keys]
        for container in self.oracle.containers(self.runner.sink):
            chains += [(*container, *shape) for shape in entry.shapes or [(), ("base64",)]]
        return list(dict.fromkeys([*chains, *entry.shapes, *encoders.COMMON]))

    def try_opening(self, opening: Opening) -> None:
        entry, case = opening.entry, opening.carrying(self.oracle.carrier(MARKER))
        if not entry.is_outsiders(opening.slot) or not self._is_untried(entry, case):
            return
        seen, edges, _ = self._visit(entry, case)
        route = (entry, opening.slot, opening.encodings, case.plant_files, edges)
        if self.oracle.arrived(seen) and route not in self._probed:
            self._probed.add(route)
            self.status.note_arrival(str(opening.slot))
            self._probe(opening)

    def _is_untried(self, entry: Entry, case: Case) -> bool:
        key = (entry, frozenset(case.values.items()), case.plant_files)
        is_untried = key not in self._tried
        self._tried.add(key)
        return is_untried

    def _probe(self, opening: Opening) -> None:
        word = self.oracle.carrier(HARMLESS)
        harmless = self.runner.run(opening.entry, opening.carrying(word))
        adjusted = self.oracle.adjust(opening.case, harmless)
        if adjusted != opening.case:
            opening = replace(opening, case=adjusted)
            harmless = self.runner.run(opening.entry, opening.carrying(word))
        self.openings.append((opening, harmless))
        for probe in self.oracle.probes(harmless):
            seen = self.runner.run(opening.entry, opening.carrying(probe))
            self.status.probes += 1
            if self.oracle.fires(seen, harmless):
                self.nominate(Attempt(opening, probe), is_mutated=False)
            self.status.note(seen)

    def nominate(self, attempt: Attempt, *, is_mutated: bool) -> None:
        """Ends the search if the attempt holds up and is new. The verdict is another process's."""
        evidence = attempt.prove(self.runner)
        if evidence is None or attempt.signature(evidence) in self.status.limits.known:
            return
        attempt = minimise(attempt, evidence, self.runner, shrink_probe=is_mutated)
        self._announce(attempt.nomination(self.runner, evidence))

    def _guess(self, entry: Entry, case: Case) -> None:
        had_reached = self.status.reached
        for where in sorted(entry.slots, key=lambda where: where not in case.values):
            for changed in self._other_values(entry, case, where):
                if self._is_untried(entry, changed):
                    self.consider(entry, changed)
            self.place_markers()
            opening = next(_openings(entry, case, where))
            for before, after in self._forms():
                self.try_opening(replace(opening, prefix=before + opening.prefix, suffix=opening.suffix + after))
            self.place_markers()
            if self.status.share_used >= _SHARE_OF_BUDGET or self.status.reached != had_reached:
                # A case that comes to the sink now waits, and is worth more than the rest of this one.
                self._unguessed.append((entry, case))
                return

    def _other_values(self, entry: Entry, case: Case, where: Slot) -> Iterator[Case]:
        if not entry.is_required(where):
            yield case.without(where)
        encodings = case.values[where].encodings if where in case.values else ()
        for text in (*_COMMON_TEXTS, *self.dictionary.words):
            yield case.put(where, Value(text, encodings))
        if entry.takes_literal(where):
            for text in (*_COMMON_LITERALS, *(word for word in self.dictionary.words if word.lstrip("-").isdecimal())):
                yield case.put(where, Value(text, ("literal",)))

    def _forms(self) -> Iterable[tuple[str, str]]:
        guards = self.dictionary.guards
        yield from _COMMON_FORMS
        for word in list(self.dictionary.words):
            yield from ((word, ""), ("", word))
        for word in list(self.dictionary.words):
            if word.isdecimal() and len(MARKER) < int(word[:9]) <= _LONGEST_FILLER:
                yield "", "z" * (int(word) - len(MARKER))
        for word, separator in itertools.product(guards, _SEPARATORS):
            yield from ((word + separator, ""), ("", separator + word))
        yield from itertools.product(guards[:_MOST_PAIRED_GUARDS], repeat=2)


def _openings(entry: Entry, case: Case, where: Slot) -> Iterator[Opening]:
    """The places in a slot's present text where a marker can go."""
    text, encodings = case.values.get(where, Value(HARMLESS))
    encodings = () if "literal" in encodings else encodings
    prefix, found, suffix = text.partition(HARMLESS)
    if found:
        yield Opening(entry, case, where, prefix, suffix, encodings)
        return
    yield Opening(entry, case, where, "", "", encodings)
    if text:
        yield Opening(entry, case, where, text, "", encodings)
        yield Opening(entry, case, where, "", text, encodings)
