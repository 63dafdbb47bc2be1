"""What is said when a private server's content cannot be saved or put back."""

from oraculum_runtime.drivers.start import saved_files
from oraculum_runtime.drivers.start.launch import Command, Launch
from oraculum_runtime.services.servers import postgres_scripts, switchboard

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
