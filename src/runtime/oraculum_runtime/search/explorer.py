"""Steps one to three: markers in every slot, probes where they arrive, constants to pass the guards."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import CodeType
from typing import Any

from ..core import encoders, protocol
from ..core.inputs import Case, Slot, Value
from ..core.markers import HARMLESS, MARKER, NUMBER, has_word
from ..core.observation import Observation
from ..drivers.base import Entry
from . import access, guesses, scheduler
from .attempts import Nearest
from .calls.choices import risk_chosen
from .constants import Dictionary
from .coverage import FAR, Edge, Trace
from .discovery import Discovery
from .execution import Runner
from .injection_point import Attempt, InjectionPoint, minimise, simplified
from .status import Finished, Status

_MAX_CASES = 32
_MAX_CLAIMS = 16
_TOKEN_READERS = frozenset({"jwt", "get_unverified_header", "get_unverified_claims"})
# The rest of the budget is Atheris's.
_SHARE_OF_BUDGET = 0.7
_SHARE_FOR_CHEAP_GUESSES = 0.35


class Explorer:
    def __init__(self, runner: Runner, status: Status, dictionary: Dictionary, chain: tuple[str, ...]) -> None:
        self.runner, self.oracle, self.status, self.dictionary = runner, runner.oracle, status, dictionary
        self.chain = chain
        self.nearest = Nearest()
        self.functions: dict[CodeType, dict[str, Any]] = {}
        # Harmless cases that each took a new path.
        self.cases: list[tuple[Entry, Case]] = []
        # Those among them that come to the sink, with their runs.
        self.at_sink: list[tuple[Entry, Case, Observation]] = []
        # Each injection point that was probed, with its harmless run.
        self.injection_points: list[tuple[InjectionPoint, Observation]] = []
        # A result also rests on the code that only a probe runs, such as that which refuses it.
        self.probed_edges: set[Edge] = set()
        # Cases that come to the sink. Markers go into these before anything else is tried.
        self._unmarked: deque[tuple[Entry, Case]] = deque()
        self._scheduler = scheduler.Scheduler()
        self._tried: set[tuple[Any, ...]] = set()
        self._probed: set[tuple[Any, ...]] = set()
        self._has_run_out = True
        self._has_required_arrived = False
        self.discovery = Discovery(lambda entry, case: self._trace(entry, case)[:2])

    def _trace(self, entry: Entry, case: Case) -> tuple[Observation, Trace, bool]:
        """Also says whether the run took a new path."""
        trace = Trace()
        with trace.recording():
            seen = self.runner.run(entry, case)
        distance, stop = trace.approach(self.runner.places)
        seen.is_near |= distance < FAR
        seen.distance = 0 if seen.reached else distance
        self.nearest.offer(entry, case, seen, edges=len(trace.edges))
        is_new = self.status.note_trace(entry, trace, seen, stop)
        if is_new:
            self.functions.update(trace.functions)
            self.dictionary.harvest(trace.functions)
        self.status.note(seen)
        return seen, trace, is_new

    def start(self, entry: Entry, case: Case, seen: Observation, *, is_first: bool = False) -> None:
        """With `is_first`, it gets its markers before the cases that are waiting for theirs."""
        self._nominate_if_shown(entry, case, seen)
        waiting = len(self._unmarked)
        for start in self.oracle.initial_cases(case):
            if start is not case and not seen.reached:
                self.consider(entry, start)
            self._enqueue(entry, start, seen)
        self._unmarked.rotate(len(self._unmarked) - waiting if is_first else 0)
        if not seen.reached:
            # Code may branch on which parameter is present, so each is also tried alone.
            required = case.with_values({where: one for where, one in case.values.items() if entry.is_required(where)})
            for where in list(itertools.filterfalse(self.discovery.breaks_requests, entry.slots)):
                self.consider(entry, required.put(where, entry.harmless(where)))

    def _nominate_if_shown(self, entry: Entry, case: Case, seen: Observation) -> None:
        """For an oracle that needs no probe, any run may be the proof."""
        evidence = self.oracle.examine(seen, seen) if seen.reached and not self.oracle.needs_probe else None
        if evidence is None or "observed" in self.status.limits.known:
            return
        for where in [where for where in case.values if not entry.is_required(where)]:
            smaller = self.runner.run(entry, case.without(where))
            if smaller.reached and self.oracle.examine(smaller, smaller):
                case = case.without(where)

        def holds(entry: Entry) -> bool:
            seen = self.runner.run(entry, case)
            return seen.reached and self.oracle.examine(seen, seen) is not None

        self._announce("observed", entry, dict.fromkeys(protocol.ROLES, case), holds)

    def _announce(
        self, signature: str, entry: Entry, cases: dict[protocol.Role, Case], holds: Callable[[Entry], bool]
    ) -> None:
        def holds_and_reports(entry: Entry) -> bool:
            self.status.report()
            return holds(entry)

        shortest = access.shortest(access.least(entry, holds_and_reports), holds_and_reports)
        self.nearest.fired = shortest, cases["probe"]
        # Atheris learns from comparisons, so it may have copied a secret that the target made up at import.
        needs_new_import = self.status.step == "atheris"
        inputs = {role: case.to_json() for role, case in cases.items()}
        self.status.emit(
            protocol.Nominated(
                event="nominated",
                needs_new_import=needs_new_import,
                signature=signature,
                entry=shortest.to_json(),
                inputs=inputs,
                longer=None if shortest is entry else entry.to_json(),
            )
        )
        raise Finished("nominated")

    def try_seed(self, entry: Entry, text: str) -> None:
        case = next((case for owner, case in self.cases if owner is entry), Case())
        for where in list(entry.slots):
            self.consider(entry, case.put(where, Value(text)))

    def run(self, *, only_cheap: bool = False) -> None:
        self.place_markers()
        self.status.step = "constants"
        share = _SHARE_FOR_CHEAP_GUESSES if only_cheap else _SHARE_OF_BUDGET
        self.status.note_progress()
        while not self.status.has_used(share) and self._scheduler.step(only_cheap=only_cheap):
            self.place_markers()
            if self.status.reached and self.status.idle_calls >= self.oracle.plateau_calls:
                break
        self._has_run_out = self.status.share_used >= share

    @property
    def has_tried_all(self) -> bool:
        return not (self._has_run_out or self._unmarked)

    def consider(self, entry: Entry, case: Case) -> bool:
        """Traces one case. If it takes a new path, it becomes a base for more."""
        return self._visit(entry, case)[2]

    def adopt(self, entry: Entry, case: Case) -> None:
        """Marks a mutated case that has come to the sink, once it is rid of the noise that would spoil every probe."""
        case = simplified(case, lambda plainer: self.runner.run(entry, plainer).reached)
        self._enqueue(entry, case, self._trace(entry, case)[0])
        self.place_markers()

    def _visit(self, entry: Entry, case: Case) -> tuple[Observation, frozenset[Edge], bool]:
        seen, trace, is_new = self._trace(entry, case)
        self._nominate_if_shown(entry, case, seen)
        if is_new or seen.distance < self._scheduler.least_distance:
            values = {where: Value(self._harmless(value.text), value.encodings) for where, value in case.values.items()}
            self._enqueue(entry, self.discovery.first_run(entry, case.with_values(values))[0], seen)
        return seen, frozenset(trace.edges), is_new

    def _harmless(self, text: str) -> str:
        return text.replace(self.oracle.benign_input(MARKER), HARMLESS).replace(MARKER, HARMLESS)

    def _enqueue(self, entry: Entry, case: Case, seen: Observation) -> None:
        distance = seen.distance
        # Room is kept for cases that come to the sink, and for any that comes nearer than all before it.
        has_room = len(self.at_sink if seen.reached else self.cases) < _MAX_CASES
        if not (has_room or distance < self._scheduler.least_distance) or (entry, case) in self.cases:
            return
        self.cases.append((entry, case))
        self.status.corpus += 1
        if distance == 0:
            self.at_sink.append((entry, case, seen))
            self._unmarked.append((entry, case))
        else:
            self._scheduler.add(scheduler.MARKERS, distance, self._mark(entry, case))
        self._scheduler.add(scheduler.LIKELY, distance, self._guess_likely(entry, case))
        self._scheduler.add(scheduler.THOROUGH, distance, self._guess_thoroughly(entry, case))

    def place_markers(self) -> None:
        while self._unmarked:
            deque(self._mark(*self._unmarked.popleft()), maxlen=0)

    def _mark(self, entry: Entry, case: Case) -> Iterator[None]:
        slots = sorted(
            entry.slots,
            key=lambda where: (where.name in self.discovery.broken_entries, where in entry.supplied_slots()),
        )
        slots = [where for where in slots if not self.discovery.breaks_requests(where)] or slots
        runs = (seen for own, one, seen in self.at_sink if own is entry and one == case)
        at_sink = [
            text for seen in runs for text in (*(record["text"] for record in seen.records), *(seen.flagged or ()))
        ]
        plain = [point for where in slots for point in guesses.injection_points(entry, case, where, at_sink)]
        whole = (point for point in plain if point.prefix == point.suffix == "")
        for point in (*plain, *(replace(one, prefix=text) for one in whole for text in self.oracle.prefixes)):
            self.try_point(point)
            yield
        # What a test passes is already in the form that the library takes, so other encodings can wait.
        later: list[InjectionPoint] = []
        is_recorded = entry.is_scenario and not entry.is_web
        unencoded = [one for one in plain if not is_recorded or not (one.prefix or one.suffix or one.encodings)]
        for point, encodings in itertools.product(unencoded, self.encodings(entry)):
            if is_recorded:
                later.append(replace(point, encodings=encodings))
            else:
                self.try_point(replace(point, encodings=encodings))
                yield
        if later:
            self._scheduler.add(scheduler.LIKELY, 0 if at_sink else 1, map(self.try_point, later))
        for where in slots if self.oracle.needs_probe and case in (one for _, one, _ in self.at_sink) else ():
            if entry.is_outsider_controlled(where) and not any(one[:2] == (entry, where) for one in self._probed):
                self._try_accepted_value(entry, case, where)
                yield

    def _try_accepted_value(self, entry: Entry, case: Case, where: Slot) -> None:
        """A slot that takes only a number, or one of a few words, brings no marker to the sink. Its value may come."""
        given = case.values.get(where, Value(""))
        for text in (NUMBER, given.text):
            seen = self._visit(entry, case.put(where, Value(text, given.encodings)))[0] if text[1:] else Observation()
            if seen.reached and any(text in record["text"] for record in seen.records) and not has_word(text):
                self._probed.add((entry, where))
                self.status.note_arrival(str(where))
                for prefix in ("", text):
                    self._probe(InjectionPoint(entry, case, where, prefix), seen)
                return

    def encodings(self, entry: Entry) -> list[tuple[str, ...]]:
        chains = [self.chain[start:] for start in range(len(self.chain))]
        if "json" in self.chain:
            keys = [word for word in self.dictionary.words if word.isidentifier()]
            chains += [encoders.as_member(self.chain, key) for key in keys]
        if any(_TOKEN_READERS & set(code.co_names) for code in self.functions):
            claims = [word for word in self.dictionary.words if word.isidentifier()][:_MAX_CLAIMS]
            chains += [(encoders.CLAIM + claim, *scheme) for claim in claims for scheme in ((), ("bearer",))]
        for container in self.oracle.unpacked_encodings(self.runner.sink):
            chains += [(*container, *shape) for shape in [(), *(entry.shapes or [("base64",)])]]
        return list(dict.fromkeys([*chains, *entry.shapes, *encoders.COMMON]))

    def try_point(self, point: InjectionPoint) -> None:
        entry, case = point.entry, point.with_text(self.oracle.benign_input(MARKER))
        if not entry.is_outsider_controlled(point.slot) or not self._is_untried(entry, case):
            return
        seen, edges, _ = self._visit(entry, case)
        # Points on one path are probed once, but control of the whole slot or a whole host counts separately.
        form = (
            point.prefix == point.suffix == "",
            point.prefix in self.oracle.prefixes and not point.suffix,
        )
        route = (entry, point.slot, point.encodings, case.plant_files, edges, form)
        if self.oracle.arrived(seen) and route not in self._probed:
            self._probed.add(route)
            self.status.note_arrival(str(point.slot))
            self._has_required_arrived |= not entry.is_secondary(point.slot)
            self._probe(point)

    def _is_untried(self, entry: Entry, case: Case) -> bool:
        key = (entry, frozenset(case.values.items()), case.plant_files, case.preconditions, case.reading)
        is_untried = key not in self._tried
        self._tried.add(key)
        return is_untried

    def _probe(self, point: InjectionPoint, accepted: Observation | None = None) -> None:
        word = self.oracle.benign_input(HARMLESS)
        harmless = self.runner.run(point.entry, point.with_text(word))
        adjusted = self.oracle.adjust(point.case, harmless)
        if adjusted != point.case:
            point = replace(point, case=adjusted)
            harmless = self.runner.run(point.entry, point.with_text(word))
        if accepted is None:
            self.injection_points.append((point, harmless))
        harmless = accepted or harmless
        probes = list(self.oracle.probes(harmless))
        # A probe that begins with the guard's prefix is also tried without it, so that the prefix is not doubled.
        probes = list(dict.fromkeys([*probes, *(one.removeprefix(point.prefix) for one in probes)]))
        for probe in probes:
            trace = Trace(sees_branches=False)
            with trace.recording():
                seen = self.runner.run(point.entry, point.with_text(probe))
            self.probed_edges |= trace.edges
            probes += [one for one in self.oracle.follow_ups(probe, seen) if one not in probes]
            self.status.probes += 1
            if self.oracle.fires(seen, harmless):
                self.nominate(Attempt(point, probe, is_stock=True), is_mutated=False)
            elif self.oracle.arrived(seen):
                self.nearest.offer(point.entry, point.with_text(probe), seen, is_probe=True)
                self.runner.gaps.add(self.oracle.doubt(seen, harmless))
            self.status.note(seen)

    def nominate(self, attempt: Attempt, *, is_mutated: bool) -> None:
        """Ends the search if the attempt holds up and is new. The verdict is another process's."""
        evidence = attempt.prove(self.runner)
        if evidence is None:
            self.runner.gaps.add("a probe fired, but harmless input gave nothing to compare it with")
            return
        if doubt := attempt.doubt(evidence, self.runner):
            self.runner.gaps.add(doubt)
            return
        if self._has_required_arrived and attempt.point.entry.is_secondary(attempt.point.slot):
            self.runner.gaps.add(
                f"a probe fired in {attempt.point.slot}, which is optional and may be the caller's own"
            )
            return
        signature = attempt.signature(evidence)
        if signature in self.status.limits.known:
            return
        attempt = minimise(attempt, evidence, self.runner, shrink_probe=is_mutated)
        if attempt.depends_on_an_option(self.runner):
            self.runner.gaps.add("a probe fired, but only with an option that the caller would have to choose")
            return
        if risk := risk_chosen(attempt, self.runner):
            self.runner.gaps.add(f"one did fire with `{risk}`, which is for the caller to choose")
            return

        def holds(entry: Entry) -> bool:
            return replace(attempt, point=replace(attempt.point, entry=entry)).prove(self.runner) is not None

        self._announce(signature, attempt.point.entry, attempt.cases(self.runner), holds)

    def _slots_to_vary(self, entry: Entry, case: Case) -> Iterator[Slot]:
        for where in sorted(
            entry.slots,
            key=lambda one: (self.discovery.breaks_requests(one), entry.is_option(one), one not in case.values),
        ):
            if not (entry.is_option(where) and self.status.reached):
                yield where

    def _try_cases(self, entry: Entry, cases: Iterator[Case]) -> Iterator[None]:
        for changed in cases:
            if self._is_untried(entry, changed):
                self.consider(entry, changed)
                yield

    def _guess_likely(self, entry: Entry, case: Case) -> Iterator[None]:
        for where in self._slots_to_vary(entry, case):
            yield from self._try_cases(entry, guesses.likely_values(entry, case, where, self.dictionary))

    def _guess_thoroughly(self, entry: Entry, case: Case) -> Iterator[None]:
        for where in self._slots_to_vary(entry, case):
            point = next(one for one in guesses.injection_points(entry, case, where) if one.confirmation is None)
            for before, after in guesses.affixes(entry, self.dictionary) if entry.is_outsider_controlled(where) else ():
                self.try_point(replace(point, prefix=before + point.prefix, suffix=point.suffix + after))
                yield
            yield from self._try_cases(entry, guesses.other_values(entry, case, where, self.dictionary))
            if not self.status.reached and any("ord" in code.co_names for code in self.functions):
                yield from self._try_cases(entry, guesses.other_characters(case, where))
