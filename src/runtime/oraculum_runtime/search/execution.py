"""Calls an entry once with the sink armed, and restores files and stores afterwards."""

from __future__ import annotations

import os
import time

from ..core import workspace
from ..core.errors import Blocked
from ..core.inputs import ANOTHERS_ROW, ROWS, Case
from ..core.observation import Observation
from ..core.sites import Sink
from ..drivers.base import Entry
from ..hooks import imports, limits, rewrite, state, system_folders, templates, watch
from ..oracles.shared import forked
from ..oracles.shared.base import Oracle
from ..services import background, files, rows, storage, task_queues, variables
from . import stops
from .gaps import Gaps


class Runner:
    def __init__(self, sink: Sink, oracle: Oracle, *, detailed: bool = False) -> None:
        self.sink = sink
        self.oracle = oracle
        self.detailed = detailed
        self.places = [(os.path.join(workspace.root, site.file), site.span[0]) for site in sink.all_sites()]
        # Whether each input is first tried in a fork, since one has ended the process before.
        self.is_careful = False
        self.gaps = Gaps(oracle)
        self.executions = 0
        self.seconds = 0.0
        self._pid = os.getpid()
        # What stand-ins write to between calls. Nothing reads it.
        self._between_calls = Observation()
        if not all(map(rewrite.is_registered, sink.all_sites())):
            raise Blocked("the harness names a sink that is not this finding's; make it again with `harness --force`")
        watch.Watch(sink, oracle, with_trace=detailed).arm()
        oracle.install()
        self._templates = list(filter(templates.is_template, sink.sites))
        for site in self._templates:
            files.listeners.append(templates.mark(site))
        storage.snapshot()
        limits.claim_alarm()
        # The processor time of each entry's second call, which is harmless and warm. None until then.
        self._usual_seconds: dict[Entry, float | None] = {}

    def check_sites(self) -> None:
        for site in self.sink.all_sites():
            if site in rewrite.missing:
                raise Blocked(f"the code at {site.file}:{site.span[0]} has changed since ingest; ingest again")

    def run(self, entry: Entry, case: Case) -> Observation:
        if self.is_careful and not self._survives(entry, case):
            self.executions += 1
            self.gaps.add("some inputs end the target's process")
            return Observation(sent=case.texts(), error="the end of the process")
        if entry in self._usual_seconds:
            seen = self._run_once(entry, case)
        else:
            with limits.warming_up():
                seen = self._run_once(entry, case)
        self.oracle.compare_runs(seen, lambda: self._run_once(entry, case))
        self.gaps.note_run(entry, case, seen)
        return seen

    def run_briefly(self, entry: Entry, case: Case) -> Observation:
        """For an entry that is tried once, and so gets no time to warm up."""
        self._usual_seconds[entry] = 0.0
        try:
            return self._run_once(entry, case)
        finally:
            del self._usual_seconds[entry]

    def _survives(self, entry: Entry, case: Case) -> bool:
        def call() -> bool:
            self._pid = os.getpid()
            return self._run_once(entry, case) is not None

        entry.prepare(case)
        has_survived = forked.in_child(call, limits.for_call(self._usual_seconds.get(entry)), of_processor=True) is True
        storage.restore()
        return has_survived

    def _run_once(self, entry: Entry, case: Case) -> Observation:
        entry.prepare(case)
        seen = state.seen = Observation(sent=case.texts(), flagged=[] if self.sink.built_at else None)
        started = time.perf_counter()
        files.begin(case)
        background.forget()
        state.is_in_call = True
        try:
            usual = self._usual_seconds.get(entry)
            limits.begin(limits.for_call(usual), limits.call_seconds)
            try:
                rows.begin(is_wanted=ROWS in case.preconditions, anothers=case.tables_with(ANOTHERS_ROW))
                self.oracle.before_call(lambda other: entry.call(case, other, describe_request=False))
                entry.call(case, seen, describe_request=self.detailed)
                background.settle()
            finally:
                used = limits.end()
                if usual is None:
                    self._usual_seconds[entry] = used if entry in self._usual_seconds else None
        except Blocked:
            raise
        except BaseException as error:
            state.note_error(error)
        if os.getpid() != self._pid:
            # The target forked, and this is its child.
            os._exit(0)
        if self._templates:
            templates.collect(seen, self._templates)
        if self.detailed:
            seen.assumptions += variables.assumptions + system_folders.assumptions + imports.failures
            seen.assumptions += task_queues.assumptions
        if seen.task_troubles and not seen.reached:
            seen.sinks_task = stops.sinks_task(seen, self.places)
        self.oracle.finish(seen)
        state.seen, state.is_in_call = self._between_calls, False
        files.end()
        seen.changed_storage = storage.restore()
        self.executions += 1
        spent = time.perf_counter() - started
        self.seconds += spent
        if entry.is_web and self._usual_seconds.get(entry) is not None:
            limits.slow_seconds += max(0.0, spent - limits.USUAL_REQUEST_SECONDS)
        return seen
