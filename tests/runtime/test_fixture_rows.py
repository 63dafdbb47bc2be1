"""What a test's rows may and may not do to the running application."""

import sqlite3

import pytest
from oraculum_runtime.core.markers import MARKER
from oraculum_runtime.hooks import state
from oraculum_runtime.services import fixture_rows, sqlite_state, storage
from oraculum_runtime.services.fixture_tables import Fixtures

SCHEMA = """
CREATE TABLE users (id INTEGER PRIMARY KEY, username TEXT UNIQUE, password TEXT, is_admin BOOL);
CREATE TABLE notes (id INTEGER PRIMARY KEY, owner INTEGER REFERENCES users (id), body BLOB);
CREATE TABLE remarks (id INTEGER PRIMARY KEY, note INTEGER REFERENCES notes, user_id INTEGER);
CREATE TABLE tokens (key TEXT PRIMARY KEY, user_id INTEGER REFERENCES users (id));
CREATE TABLE user_groups (id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES users (id), name TEXT);
CREATE TABLE memberships (id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES users (id), role TEXT);
CREATE TABLE settings (name TEXT, updated_by INTEGER REFERENCES users (id));
CREATE TABLE preferences (name TEXT, user_id INTEGER REFERENCES users (id));
INSERT INTO users VALUES (1, 'admin', 'ours', 1), (2, 'visitor', 'ours', 0);
"""
KEEPER = {"id": 1, "username": "keeper", "password": "theirs", "is_admin": 1}


def loaded(rows, *, owner="user", actor="anonymous", users=(KEEPER,), before=""):
    sqlite_state.install()
    connection = sqlite3.connect("data.db", isolation_level=None)
    connection.executescript(SCHEMA + before)
    storage.snapshot()
    owners = [("users", 0, owner)] if owner else []
    fixtures = Fixtures("test_it", {**rows, "users": list(users)}, owners, ["tokens.key"])
    fixture_rows.load(fixtures.to_text(), actor)
    return lambda query: connection.execute(f"SELECT {query}").fetchall()


def assumed(text):
    return any(text in one for one in state.seen.assumptions)


def test_the_signed_in_users_rows_become_ours_and_their_flags_do_not(source):
    select = loaded({"notes": [{"id": 5, "owner": 1, "body": b"\xff", "gone": 1}], "elsewhere": [{"id": 1}]})
    assert select("* FROM notes") == [(5, 2, b"\xff")]
    assert select("username, is_admin FROM users") == [("admin", 1), ("visitor", 0)]
    assert assumed("the test test_it makes, in notes") and assumed("`visitor`") and assumed("elsewhere were left out")


def test_a_number_that_is_taken_changes_with_all_that_refer_to_it(source):
    rows = {"remarks": [{"id": 1, "note": 1, "user_id": 1}], "notes": [{"id": 1, "owner": 1}, {"id": 2, "owner": 1}]}
    select = loaded(rows, before="INSERT INTO notes VALUES (1, 1, 'there');")
    assert select("* FROM notes") == [(1, 1, "there"), (2, 2, None), (3, 2, None)]
    assert select("* FROM remarks") == [(1, 3, 2)]


@pytest.mark.parametrize(("actor", "count"), [("anonymous", 0), ("user", 0), ("admin", 1)])
def test_rights_are_given_only_in_an_administrators_proof(source, actor, count):
    rows = {"user_groups": [{"id": 1, "user_id": 1}], "memberships": [{"id": 1, "user_id": 1, "role": "owner"}]}
    select = loaded(rows, actor=actor)
    assert len(select("* FROM user_groups")) == len(select("* FROM memberships")) == count
    assert assumed("since they give rights") == (not count)


def test_an_accounts_settings_are_loaded_and_the_applications_are_not(source):
    rows = {"settings": [{"name": "debug", "updated_by": 1}], "preferences": [{"name": "dark", "user_id": 1}]}
    select = loaded(rows, actor="admin")
    assert (select("* FROM settings"), select("* FROM preferences")) == ([], [("dark", 2)])
    assert assumed("they change the application's settings")


@pytest.mark.parametrize(
    ("owner", "actor", "is_kept"),
    [(None, "admin", False), ("user", "anonymous", False), ("admin", "user", False), ("user", "user", True)],
)
def test_a_token_works_only_for_an_actor_who_owns_it(source, owner, actor, is_kept):
    select = loaded({"tokens": [{"key": "0123456789", "user_id": 1}]}, owner=owner, actor=actor)
    assert (select("key FROM tokens") == [("0123456789",)]) == is_kept
    assert select("* FROM users WHERE password = 'theirs'") == []


def test_a_stranger_with_our_name_is_not_us(source):
    select = loaded({"notes": [{"id": 1, "owner": 1}]}, owner=None, users=[{**KEEPER, "username": "visitor"}])
    assert select("username FROM notes JOIN users ON owner = users.id") == [("another-visitor",)]


def test_a_probe_cannot_enter_by_a_row(source):
    with pytest.raises(ValueError, match="must enter by a request"):
        loaded({"notes": [{"id": 1, "owner": 1, "body": f"<{MARKER}>"}]})
