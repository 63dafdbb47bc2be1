"""Step four: Atheris mutates, with the target's constants as its dictionary, until nothing new turns up."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ..core import encoders
from ..core.inputs import Case, Slot, Value
from ..core.markers import HARMLESS, MARKER
from ..core.observation import Observation
from ..drivers.base import Entry
from ..hooks import limits, state
from . import instrument
from .explorer import Explorer
from .opening import Attempt, Opening
from .status import Finished
from .wire import Wire

# Calls without new coverage before giving up on a sink that has not run yet.
_PLATEAU_BEFORE_SINK = 3000
_LOOK_EVERY = 50
_LONGEST_INPUT = 512
_LONGEST_WORD = 64
_MOST_SEEDED_OPENINGS = 4
_MOST_SAVED = 64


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
        styles = [opening.encodings for opening, _ in explorer.openings]
        styles += [value.encodings for _, case in explorer.cases for value in case.values.values()]
        probed = [(opening.entry, opening.case) for opening, _ in explorer.openings]
        self.wire = Wire(entries, [*styles, explorer.chain], dict(reversed([*probed, *explorer.cases])))
        self._atheris: Any = None
        self._names: set[str] = set()
        self._calls = 0

    def arguments(self, atheris: Any, saved: Iterable[bytes]) -> list[str]:
        """Writes the corpus and the dictionary, and gives the flags for `atheris.Setup`."""
        self._atheris = atheris
        os.makedirs(self.corpus, exist_ok=True)
        seeds = [self.wire.encode(entry, case) for entry, case in self.explorer.cases]
        words = {MARKER, *self.explorer.dictionary.words}
        for opening, harmless in self.explorer.openings[:_MOST_SEEDED_OPENINGS]:
            probes = list(self.oracle.probes(harmless))
            words.update(probes)
            seeds += [self.wire.encode(opening.entry, opening.carrying(text)) for text in (MARKER, *probes[:4])]
        for index, seed in enumerate(dict.fromkeys([*seeds, *saved])):
            with open(os.path.join(self.corpus, f"seed-{index}"), "wb") as file:
                file.write(seed)
        self._names = set(os.listdir(self.corpus))
        dictionary = os.path.join(self.folder, "dictionary")
        with open(dictionary, "w") as file:
            for word in sorted(map(encoders.to_bytes, words)):
                if 0 < len(word) <= _LONGEST_WORD:
                    file.write('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n')
        instrument.instrument(atheris, self.explorer.functions)
        self.status.step = "atheris"
        state.mutating = True
        # libFuzzer takes a seed of 0 to mean the clock.
        seed_flag = f"-seed={self.status.limits.seed % 2**31 + 1}"
        return [f"-dict={dictionary}", f"-max_len={_LONGEST_INPUT}", "-len_control=0", seed_flag, self.corpus]

    def test_one_input(self, data: bytes) -> None:
        if self._calls == 0:
            limits.claim_alarm()
            self.status.note_progress()
        entry, case = self.wire.decode(data)
        seen = self.runner.run(entry, case)
        if self.oracle.arrived(seen):
            self._on_arrival(entry, case, seen)
        elif seen.reached and not self.oracle.needs_probe and self.oracle.examine(seen, seen):
            self.explorer.consider(entry, case)
        self.status.note(seen)
        self._calls += 1
        if self._calls % _LOOK_EVERY == 0:
            self._look_at_corpus()

    def _on_arrival(self, entry: Entry, case: Case, seen: Observation) -> None:
        marked = [where for where, value in case.values.items() if MARKER in value.text]
        if len(marked) != 1 or not entry.is_outsiders(marked[0]):
            return
        where = marked[0]
        text, encodings = case.values[where]
        known = [pair for pair in self.explorer.openings if pair[0].entry is entry and pair[0].slot == where]
        if not known:
            prefix, _, suffix = text.partition(MARKER)
            self._outside_loop(
                lambda: self.explorer.try_opening(Opening(entry, case, where, prefix, suffix, encodings))
            )
        elif self.oracle.fires(seen, known[0][1]):
            for opening, _ in known:
                probe = _between(text, opening.prefix, opening.suffix)
                if probe is not None and MARKER in probe:
                    attempt = Attempt(
                        replace(opening, case=_with_others(opening, case, where), encodings=encodings), probe
                    )
                    self.explorer.nominate(attempt, is_mutated=True)
                    break

    def _look_at_corpus(self) -> None:
        """libFuzzer saves each input that adds coverage. One that also takes a new line is explored like a guess."""
        for name in sorted(set(os.listdir(self.corpus)) - self._names):
            self._names.add(name)
            self.status.corpus += 1
            with open(os.path.join(self.corpus, name), "rb") as file:
                entry, case = self.wire.decode(file.read())
            if self.explorer.consider(entry, case) or (self.oracle.needs_probe and not self.status.arrived_by):
                self.status.note_progress()
        self._outside_loop(self.explorer.place_markers)
        instrument.instrument(self._atheris, self.explorer.functions)
        if self.status.idle_calls >= (self.oracle.patience if self.status.reached else _PLATEAU_BEFORE_SINK):
            raise Finished("plateau")

    @staticmethod
    def _outside_loop(work: Callable[[], None]) -> None:
        # Replay runs with this off, and a nomination must be made as it will be replayed.
        state.mutating = False
        try:
            work()
        finally:
            state.mutating = True

    def saved_inputs(self) -> list[str]:
        saved = []
        for name in sorted(os.listdir(self.corpus))[:_MOST_SAVED]:
            with open(os.path.join(self.corpus, name), "rb") as file:
                saved.append(file.read().hex())
        return saved


def _between(text: str, prefix: str, suffix: str) -> str | None:
    fits = text.startswith(prefix) and text[len(prefix) :].endswith(suffix)
    return text[len(prefix) : len(text) - len(suffix)] if fits else None


def _with_others(opening: Opening, case: Case, where: Slot) -> Case:
    return replace(opening.case, values={**case.values, where: Value(HARMLESS)})
