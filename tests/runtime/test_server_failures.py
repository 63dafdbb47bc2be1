"""What is said when a private server's content cannot be saved or put back."""

import asyncio
from types import SimpleNamespace

import pytest
from oraculum_runtime.drivers.start import saved_files
from oraculum_runtime.drivers.start.launch import Command, Launch
from oraculum_runtime.hooks import state
from oraculum_runtime.services.servers import (
    postgres_drivers,
    postgres_scripts,
    postgres_state,
    redis_state,
    switchboard,
)

LAUNCH = Launch(Command(["python", "app.py"]), "a test")


def refuse(*_):
    raise switchboard.ServerError("it is full")


def save(tmp_path):
    """Gives whether there is an archive, and the start's notes."""
    (tmp_path / "work").mkdir()
    (tmp_path / "made").write_text("by a command")
    notes = []
    saved_files.save(LAUNCH, {}, notes)
    return (tmp_path / "work/saved-files").exists(), notes


def test_a_failed_save_says_why(source, tmp_path):
    switchboard.available, switchboard.ask = {switchboard.POSTGRES}, refuse
    assert save(tmp_path) == (False, [])
    (note,) = postgres_scripts.assumptions
    assert "could not save PostgreSQL's content (it is full)" in note


def test_a_failed_recall_says_why(source, tmp_path):
    assert save(tmp_path) == (True, [])
    switchboard.available, switchboard.ask = {switchboard.POSTGRES}, refuse
    assert saved_files.restore(LAUNCH) is None
    (note,) = postgres_scripts.assumptions
    assert "could not recall PostgreSQL's content (it is full)" in note


def test_files_that_are_too_large_to_save_are_mentioned(source, tmp_path):
    saved_files._MAX_BYTES = 1
    is_saved, (note,) = save(tmp_path)
    assert not is_saved and "MB of files" in note


IN_TRANSACTION, IN_FAILED_TRANSACTION = 2, 3


class Connection:
    """A driver's, with only the given members."""

    def __init__(self, **members):
        vars(self).update(members)


def doubt_after_request(connection, *, commits=False):
    postgres_drivers._note(connection, "SELECT 1", [])
    postgres_drivers.end_request(commits=commits)
    postgres_state.note_use()
    return state.seen.unfaithful


@pytest.mark.parametrize(
    ("commits", "is_lost", "failed"),
    [(False, False, "ROLLBACK"), (True, False, "COMMIT"), (True, True, "COMMIT"), (False, True, None)],
)
def test_a_transaction_that_cannot_be_ended_puts_later_calls_in_doubt(source, commits, is_lost, failed):
    connection = Connection(cursor=None, autocommit=False, closed=is_lost, commit=refuse, rollback=refuse)
    postgres_drivers.blocking[connection] = lambda _: (0, IN_TRANSACTION)
    doubt = doubt_after_request(connection, commits=commits)
    assert doubt == (failed and f"{failed} failed on a transaction left open (ServerError: it is full)")


@pytest.mark.parametrize(("status", "statement"), [(IN_TRANSACTION, "COMMIT"), (IN_FAILED_TRANSACTION, "ROLLBACK")])
def test_a_connection_with_no_cursors_has_its_transaction_ended(source, status, statement):
    sent = []
    connection = Connection(execute_simple=sent.append)
    postgres_drivers.blocking[connection] = lambda _: (0, status)
    assert doubt_after_request(connection, commits=True) is None and sent == [statement]


def test_a_failure_that_libpq_only_returns_counts_too(source):
    result = SimpleNamespace(status=7, error_message=b"a deferred constraint is violated")
    connection = Connection(pgconn=SimpleNamespace(transaction_status=IN_TRANSACTION, exec_=lambda _: result))
    postgres_drivers.awaited[connection] = lambda _: False
    assert "a deferred constraint is violated" in doubt_after_request(connection, commits=True)


@pytest.mark.parametrize("is_closed", [True, False])
def test_a_connection_that_is_closed_or_whose_loop_is_raises_no_doubt(source, is_closed):
    loop = asyncio.new_event_loop()
    loop.close()
    connection = Connection(
        _protocol=None, _top_xact=None, _loop=loop, is_in_transaction=refuse if is_closed else lambda: True
    )
    postgres_drivers.awaited[connection] = lambda _: is_closed
    assert doubt_after_request(connection) is None


def lose_redis():
    redis_state.note_use()
    switchboard.open_stream = refuse


@pytest.mark.parametrize(
    ("work", "result", "undone"),
    [
        (redis_state.snapshot, {}, "saved"),
        (redis_state.restore, True, "restored between calls"),
        (lambda: redis_state.load({}), None, "restored between calls"),
        (redis_state.growth, None, "read"),
        (redis_state.content, "", "read"),
    ],
)
def test_a_failure_of_redis_puts_later_calls_in_doubt_and_ends_nothing(source, work, result, undone):
    lose_redis()
    assert work() == result
    redis_state.note_use()
    assert state.seen.unfaithful == f"Redis could not be {undone} (it is full)"


def test_a_start_is_not_cached_without_its_keys(source, tmp_path):
    lose_redis()
    assert save(tmp_path) == (False, ["Redis could not be saved (it is full), so each start runs its commands"])
