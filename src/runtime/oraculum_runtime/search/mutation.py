"""Step four: Atheris mutates, with the target's constants as its dictionary, until nothing new turns up."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ..core import encoders, made_up
from ..core.inputs import Case, Slot, Value
from ..core.markers import HARMLESS, MARKER
from ..core.observation import Observation
from ..drivers.base import Entry
from ..hooks import limits, state
from . import instrument
from .codec import InputCodec
from .explorer import Explorer
from .injection_point import Attempt, InjectionPoint
from .status import Finished

# Calls without new coverage before giving up on a sink that has not run yet.
_PLATEAU_BEFORE_SINK = 3000
_CALLS_PER_CORPUS_SCAN = 50
_MAX_INPUT_BYTES = 512
_MAX_WORD_BYTES = 64
_MAX_SEEDED_POINTS = 4
_MAX_SAVED = 64


class Mutation:
    def __init__(self, explorer: Explorer, entries: list[Entry], folder: str) -> None:
        self.explorer, self.runner, self.oracle, self.status = (
            explorer,
            explorer.runner,
            explorer.oracle,
            explorer.status,
        )
        self.folder = folder
        self.corpus = os.path.join(folder, "corpus")
        styles = [point.encodings for point, _ in explorer.injection_points]
        styles += [value.encodings for _, case in explorer.cases for value in case.values.values()]
        probed = [(point.entry, point.case) for point, _ in explorer.injection_points]
        self.codec = InputCodec(entries, [*styles, explorer.chain], dict(reversed([*probed, *explorer.cases])))
        self._atheris: Any = None
        self._names: set[str] = set()
        self._calls = 0
        # Those that the search has come by as an outsider would.
        self._known_secrets: set[str] = set()

    def arguments(self, atheris: Any, saved: Iterable[bytes]) -> list[str]:
        """Writes the corpus and the dictionary, and gives the flags for `atheris.Setup`."""
        self._atheris = atheris
        os.makedirs(self.corpus, exist_ok=True)
        seeds = [self.codec.encode(entry, case) for entry, case in self.explorer.cases]
        words = {MARKER, *self.explorer.dictionary.words}
        for point, harmless in self.explorer.injection_points[:_MAX_SEEDED_POINTS]:
            probes = list(self.oracle.probes(harmless))
            words.update(probes)
            seeds += [self.codec.encode(point.entry, point.with_text(text)) for text in (MARKER, *probes[:4])]
        self._known_secrets = {one for seed in seeds for one in _secrets_in(self.codec.decode(seed)[1])}
        for index, seed in enumerate(dict.fromkeys([*seeds, *saved])):
            with open(os.path.join(self.corpus, f"seed-{index}"), "wb") as file:
                file.write(seed)
        self._names = set(os.listdir(self.corpus))
        dictionary = os.path.join(self.folder, "dictionary")
        with open(dictionary, "w") as file:
            for word in sorted(map(encoders.to_bytes, words)):
                if 0 < len(word) <= _MAX_WORD_BYTES:
                    file.write('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n')
        instrument.instrument(atheris, self.explorer.functions)
        self.status.step = "atheris"
        state.mutating = True
        # libFuzzer takes a seed of 0 to mean the clock.
        seed_flag = f"-seed={self.status.limits.seed % 2**31 + 1}"
        return [f"-dict={dictionary}", f"-max_len={_MAX_INPUT_BYTES}", "-len_control=0", seed_flag, self.corpus]

    def test_one_input(self, data: bytes) -> None:
        if self._calls == 0:
            limits.claim_alarm()
            self.status.note_progress()
        entry, case = self.codec.decode(data)
        # Atheris copies from comparisons. What lies behind a check of a secret is out of an outsider's reach.
        if _secrets_in(case) - self._known_secrets:
            return
        seen = self.runner.run(entry, case)
        if seen.reached and self.oracle.needs_probe and all(one is not entry for one, _, _ in self.explorer.at_sink):
            self._outside_loop(lambda: self.explorer.adopt(entry, case))
        elif self.oracle.arrived(seen):
            self._on_arrival(entry, case, seen)
        elif seen.reached and not self.oracle.needs_probe and self.oracle.examine(seen, seen):
            self.explorer.consider(entry, case)
        self.status.note(seen)
        self._calls += 1
        if self._calls % _CALLS_PER_CORPUS_SCAN == 0:
            self._scan_corpus()

    def _on_arrival(self, entry: Entry, case: Case, seen: Observation) -> None:
        marked = [where for where, value in case.values.items() if MARKER in value.text]
        if len(marked) != 1 or not entry.is_outsider_controlled(marked[0]):
            return
        where = marked[0]
        text, encodings = case.values[where]
        known = [pair for pair in self.explorer.injection_points if pair[0].entry is entry and pair[0].slot == where]
        if not known:
            prefix, _, suffix = text.partition(MARKER)
            self._outside_loop(
                lambda: self.explorer.try_point(InjectionPoint(entry, case, where, prefix, suffix, encodings))
            )
        elif self.oracle.fires(seen, known[0][1]):
            for point, _ in known:
                probe = _between(text, point.prefix, point.suffix)
                if probe is not None and MARKER in probe:
                    attempt = Attempt(replace(point, case=_with_others(point, case, where), encodings=encodings), probe)
                    self.explorer.nominate(attempt, is_mutated=True)
                    break

    def _scan_corpus(self) -> None:
        """libFuzzer saves each input that adds coverage. One that also takes a new line is explored like a guess."""
        for name in sorted(set(os.listdir(self.corpus)) - self._names):
            self._names.add(name)
            self.status.corpus += 1
            with open(os.path.join(self.corpus, name), "rb") as file:
                entry, case = self.codec.decode(file.read())
            if self.explorer.consider(entry, case) or (self.oracle.needs_probe and not self.status.arrived_by):
                self.status.note_progress()
        self._outside_loop(self.explorer.place_markers)
        instrument.instrument(self._atheris, self.explorer.functions)
        if self.status.idle_calls >= (self.oracle.plateau_calls if self.status.reached else _PLATEAU_BEFORE_SINK):
            raise Finished("plateau")

    @staticmethod
    def _outside_loop(work: Callable[[], None]) -> None:
        with state.as_replayed():
            work()

    def saved_inputs(self) -> list[str]:
        saved = []
        for name in sorted(os.listdir(self.corpus))[:_MAX_SAVED]:
            with open(os.path.join(self.corpus, name), "rb") as file:
                saved.append(file.read().hex())
        return saved


def _secrets_in(case: Case) -> set[str]:
    return made_up.secrets_in(" ".join(value.text for value in case.values.values()))


def _between(text: str, prefix: str, suffix: str) -> str | None:
    fits = text.startswith(prefix) and text[len(prefix) :].endswith(suffix)
    return text[len(prefix) : len(text) - len(suffix)] if fits else None


def _with_others(point: InjectionPoint, case: Case, where: Slot) -> Case:
    return replace(point.case, values={**case.values, where: Value(HARMLESS)})
