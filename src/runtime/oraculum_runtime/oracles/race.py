"""Races between a check and a use, by forcing the bad order and comparing with the good one.

Two orders are forced. A second request runs while the first waits just after the check. Or the file that was checked
is replaced by a link just after the check. Each trial is in a child, so each starts from the same state.
"""

from __future__ import annotations

import contextlib
import functools
import linecache
import os
import re
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..core import workspace
from ..core.observation import Observation, Record
from ..hooks import state
from ..services import files, rows, storage
from ..services.servers import postgres_state
from .shared import canary, forked
from .shared.base import Evidence
from .shared.observed import Observed

CallEntry = Callable[[Observation], None]

_MAX_REPEATS = 12
_TRIAL_SECONDS = 2.0
_TOO_SLOW = f"a trial of repeated requests was cut off after {_TRIAL_SECONDS} s"
# A lock keeps the second request waiting, and then the first goes on.
_PAUSE_SECONDS = 0.3
_SERVER_LOCKS = re.compile(r"for[_ ]update|advisory|get_lock|lock table|serializable\b|repeatable.read", re.IGNORECASE)


class Race(Observed):
    blind_spot = "only some orders of two requests were tried"
    evidence = "differential"

    def install(self) -> None:
        super().install()
        self._canary = canary.CanaryFile()
        self._after_check: Callable[[], None] | None = None
        self._checked_path: str | None = None
        self._shown: Record | None = None

    def see_value(self, value: Any) -> Record:
        self._checked_path = self._checked_path or files.last_examined
        act, self._after_check = self._after_check, None
        if act is not None:
            act()
        return {"text": str(bool(value))}

    def before_call(self, call_entry: CallEntry) -> None:
        self._shown = self._checked_path = None
        sequential = None if state.mutating else _trial(lambda: self._in_sequence(call_entry))
        if sequential == forked.CUT_OFF:
            state.seen.unfaithful = state.seen.unfaithful or _TOO_SLOW
        if not isinstance(sequential, dict):
            return
        if sequential["path"]:
            self._shown = self._race_for_file(call_entry, sequential["path"])
        has_its_locks = postgres_state.is_only_engine() or not _relies_on_server_locks()
        if not self._shown and sequential["allowed"] and has_its_locks:
            self._shown = self._race_requests(call_entry, sequential["allowed"], sequential["success"])

    def _in_sequence(self, call_entry: CallEntry) -> dict[str, Any] | None:
        """Repeats the request until the check refuses it."""
        success = _outcome(call_entry)
        if success["checks"] == []:
            return None
        is_new_path = self._checked_path and not os.path.isdir(self._checked_path)
        found = {"path": self._checked_path if is_new_path else None, "success": success, "allowed": 0}
        for allowed in range(1, _MAX_REPEATS) if success["is_fine"] else ():
            again = _outcome(call_entry)
            if again != success:
                is_refused = again["checks"] != success["checks"] and again["answer"] != success["answer"]
                return {**found, "allowed": allowed * is_refused}
        return found

    def _race_requests(self, call_entry: CallEntry, allowed: int, success: dict[str, Any]) -> Record | None:
        def overlap() -> bool:
            for _ in range(allowed - 1):
                _outcome(call_entry)
            storage.do_requests_overlap = True
            second = Observation()
            thread = threading.Thread(target=_attempt, args=(call_entry, second))

            def let_second_in() -> None:
                thread.start()
                thread.join(_PAUSE_SECONDS)

            self._after_check = let_second_in
            first = _outcome(call_entry)
            thread.join()
            both_passed = first["checks"] == success["checks"] * 2
            return bool(both_passed and first["answer"] == _answer(second) == success["answer"])

        result = _trial(overlap)
        if result == forked.CUT_OFF:
            state.seen.unfaithful = state.seen.unfaithful or _TOO_SLOW
        if result is not True:
            return None
        summary = f"in turn the check lets {allowed} through, and {allowed + 1} succeeded when the last two overlapped"
        return {"text": "", "weak": summary, "assumes": "the application serves requests side by side"}

    def _race_for_file(self, call_entry: CallEntry, path: str) -> Record | None:
        def link() -> None:
            with files.unobserved(), contextlib.suppress(OSError):
                if files.exists(path):
                    os.rename(path, f"{path}.aside")
                os.symlink(canary.path(), path)

        def is_followed(*, after_check: bool) -> bool:
            self._canary.was_opened()
            if after_check:
                self._after_check = link
            else:
                link()
            _outcome(call_entry)
            was_opened = self._canary.was_opened()
            with files.unobserved(), contextlib.suppress(OSError):
                canary.plant()
                os.unlink(path)
                os.rename(f"{path}.aside", path)
            return was_opened

        if [_trial(functools.partial(is_followed, after_check=order)) for order in (False, True)] != [False, True]:
            return None
        summary = "the check refuses a link, and one that was made just after it was followed"
        return {"text": path, "weak": summary, "assumes": f"another user can write to {os.path.dirname(path)}"}

    def finish(self, seen: Observation) -> None:
        seen.records += [self._shown] if self._shown else []

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        shown = next((record for record in seen.records if "weak" in record), None)
        return None if shown is None else Evidence("order", shown["weak"], shown["text"], "", (shown["assumes"],))


@functools.cache
def _relies_on_server_locks() -> bool:
    """SQLite has none of these, so it would show a race that the real database prevents."""
    paths = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    sources = ("".join(linecache.getlines(path)) for path in paths if path and workspace.is_target(path))
    return any(map(_SERVER_LOCKS.search, sources))


def _trial(work: Callable[[], Any]) -> Any:
    def then_clean_up() -> Any:
        made: list[str] = []
        files.listeners.append(lambda path, creates: made.append(path) if creates and not files.exists(path) else None)
        try:
            return work()
        finally:
            for path in made:
                files.remove_later(os.path.abspath(path))
            files.end()

    result = forked.in_child(then_clean_up, _TRIAL_SECONDS, of_processor=False)
    storage.restore()
    rows.plant_again()
    return result


def _attempt(call_entry: CallEntry, seen: Observation) -> None:
    try:
        call_entry(seen)
    except Exception as error:
        seen.error = type(error).__name__


def _outcome(call_entry: CallEntry) -> dict[str, Any]:
    seen = state.seen = Observation()
    _attempt(call_entry, seen)
    is_fine = seen.response.code < 400 if seen.response else seen.error is None
    return {"checks": [record["text"] for record in seen.records], "answer": _answer(seen), "is_fine": is_fine}


def _answer(seen: Observation) -> str:
    """The reply with its numbers masked, since a balance, a time or an id differs from one success to the next."""
    whole = seen.response.body if seen.response else f"{seen.returned} {seen.error}"
    status = seen.response.status if seen.response else ""
    return f"{status} {re.sub(r'-?[0-9][0-9a-f.-]*', '0', whole)[:2000]}"
