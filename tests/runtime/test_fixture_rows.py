"""What a test's rows may and may not do to the running application."""

import pytest
from oraculum_runtime.core.markers import MARKER
from oraculum_runtime.hooks import state
from oraculum_runtime.services import fixture_rows
from oraculum_runtime.services.fixture_tables import Fixtures

SCHEMA = """
CREATE TABLE users (id SERIAL PRIMARY KEY, username TEXT UNIQUE, password TEXT, is_admin BOOL);
CREATE TABLE notes (id SERIAL PRIMARY KEY, owner INTEGER REFERENCES users (id), body BYTEA);
CREATE TABLE remarks (id SERIAL PRIMARY KEY, note INTEGER REFERENCES notes, user_id INTEGER);
CREATE TABLE tokens (key TEXT PRIMARY KEY, user_id INTEGER REFERENCES users (id));
CREATE TABLE user_groups (id SERIAL PRIMARY KEY, user_id INTEGER REFERENCES users (id), name TEXT);
CREATE TABLE memberships (id SERIAL PRIMARY KEY, user_id INTEGER REFERENCES users (id), role TEXT);
CREATE TABLE settings (name TEXT, updated_by INTEGER REFERENCES users (id));
CREATE TABLE preferences (name TEXT, user_id INTEGER REFERENCES users (id));
INSERT INTO users VALUES (1, 'admin', 'ours', true), (2, 'visitor', 'ours', false);
"""
KEEPER = {"id": 1, "username": "keeper", "password": "theirs", "is_admin": 1}


def loaded(database, rows, *, owner="user", actor="anonymous", users=(KEEPER,), before=""):
    database.make(SCHEMA + before)
    owners = [("users", 0, owner)] if owner else []
    fixtures = Fixtures("test_it", {**rows, "users": list(users)}, owners, ["tokens.key"])
    fixture_rows.load(fixtures.to_text(), actor)
    return database.select


def assumed(text):
    return any(text in one for one in state.seen.assumptions)


def test_the_signed_in_users_rows_become_ours_and_their_flags_do_not(source, database):
    select = loaded(database, {"notes": [{"id": 5, "owner": 1, "body": b"\xff", "gone": 1}], "elsewhere": [{"id": 1}]})
    assert select("* FROM notes") == [(5, 2, b"\xff")]
    assert select("username, is_admin FROM users") == [("admin", 1), ("visitor", 0)]
    assert assumed("the test test_it makes, in notes") and assumed("`visitor`") and assumed("elsewhere were left out")


def test_a_number_that_is_taken_changes_with_all_that_refer_to_it(source, database):
    rows = {"remarks": [{"id": 1, "note": 1, "user_id": 1}], "notes": [{"id": 1, "owner": 1}, {"id": 2, "owner": 1}]}
    select = loaded(database, rows, before="INSERT INTO notes VALUES (1, 1, NULL);")
    assert select("* FROM notes ORDER BY id") == [(1, 1, None), (2, 2, None), (3, 2, None)]
    assert select("* FROM remarks") == [(1, 3, 2)]


@pytest.mark.parametrize(("actor", "count"), [("anonymous", 0), ("user", 0), ("admin", 1)])
def test_rights_are_given_only_in_an_administrators_proof(source, database, actor, count):
    rows = {"user_groups": [{"id": 1, "user_id": 1}], "memberships": [{"id": 1, "user_id": 1, "role": "owner"}]}
    select = loaded(database, rows, actor=actor)
    assert len(select("* FROM user_groups")) == len(select("* FROM memberships")) == count
    assert assumed("since they give rights") == (not count)


def test_an_accounts_settings_are_loaded_and_the_applications_are_not(source, database):
    rows = {"settings": [{"name": "debug", "updated_by": 1}], "preferences": [{"name": "dark", "user_id": 1}]}
    select = loaded(database, rows, actor="admin")
    assert (select("* FROM settings"), select("* FROM preferences")) == ([], [("dark", 2)])
    assert assumed("they change the application's settings")


@pytest.mark.parametrize(
    ("owner", "actor", "is_kept"),
    [(None, "admin", False), ("user", "anonymous", False), ("admin", "user", False), ("user", "user", True)],
)
def test_a_token_works_only_for_an_actor_who_owns_it(source, database, owner, actor, is_kept):
    select = loaded(database, {"tokens": [{"key": "a123456789", "user_id": 1}]}, owner=owner, actor=actor)
    assert (select("key FROM tokens") == [("a123456789",)]) == is_kept
    assert select("* FROM users WHERE password = 'theirs'") == []


def test_a_stranger_with_our_name_is_not_us(source, database):
    select = loaded(database, {"notes": [{"id": 1, "owner": 1}]}, owner=None, users=[{**KEEPER, "username": "visitor"}])
    assert select("username FROM notes JOIN users ON owner = users.id") == [("another-visitor",)]


def test_a_probe_cannot_enter_by_a_row(source, database):
    with pytest.raises(ValueError, match="must enter by a request"):
        loaded(database, {"notes": [{"id": 1, "owner": 1, "body": f"<{MARKER}>"}]})


def test_the_applications_next_row_comes_after_the_loaded_ones(source, database):
    select = loaded(database, {"notes": [{"id": 7, "owner": 1}, {"id": 5, "owner": 1}]})
    database.run("INSERT INTO notes (owner) VALUES (2)")
    assert select("id FROM notes ORDER BY id") == [(5,), (7,), (8,)]


def test_a_row_that_fails_takes_only_its_children_with_it(source, database):
    before = "CREATE TABLE shelves (id SERIAL PRIMARY KEY, size INT CHECK (size > 0));"
    before += "CREATE TABLE books (shelf INT REFERENCES shelves);"
    rows = {"books": [{"shelf": 1}, {"shelf": 2}], "shelves": [{"id": 1, "size": 0}, {"id": 2, "size": 1}]}
    assert loaded(database, rows, before=before)("* FROM books") == [(2,)]
    assert assumed("rows in books, shelves were left out, since they fail with")


def test_rows_in_a_circle_keep_to_each_other(source, database):
    before = "CREATE TABLE twins (id SERIAL PRIMARY KEY, other INT NOT NULL REFERENCES twins, name TEXT);"
    rows = {"twins": [{"id": 1, "other": 2, "name": "a"}, {"id": 2, "other": 1, "name": "b"}]}
    select = loaded(database, rows, before=before + "INSERT INTO twins VALUES (1, 1, 'there');")
    assert select("* FROM twins ORDER BY id") == [(1, 1, "there"), (2, 3, "b"), (3, 2, "a")]


def test_values_as_sqlite_keeps_them_load_into_postgres(source, postgres):
    pairs = {
        "bool": (1, 1),
        "uuid": ("0" * 31 + "a", "00000000-0000-0000-0000-00000000000a"),
        "text[]": ('["a\\"b", null]', '{"a\\"b",NULL}'),
        "int[][]": ("[[1], [2]]", "{{1},{2}}"),
        "json": ('{"a": 1}', '{"a": 1}'),
        "interval": (90_000_000, "00:01:30"),
        "interval ": ("1970-01-02 00:00:05.000000", "1 day 00:00:05"),
        "timestamp": (86400, "1970-01-02 00:00:00"),
        "bytea": ("a\\b", b"a\\b"),
        "text": (b"it's", "it's"),
        "numeric": (1.5, "1.5"),
        "point": ("(1,2)", "(1,2)"),
        "int GENERATED ALWAYS AS (4) STORED": (4, 4),
    }
    columns = ", ".join(f"c{at} {kind}" for at, kind in enumerate(pairs))
    row = {f"c{at}": given for at, (given, _) in enumerate(pairs.values())}
    # The second is found to be the first.
    select = loaded(postgres, {"things": [row, row]}, before=f"CREATE TABLE things ({columns})")
    assert select("* FROM things") == [tuple(stored for _, stored in pairs.values())]


def test_a_strangers_secrets_are_replaced_by_values_of_their_types(source, postgres):
    before = """CREATE TYPE kind AS ENUM ('bearer');
        CREATE TABLE links (user_id INT, token UUID, token_type kind, token_expiry DATE, old_tokens TEXT[])"""
    row = {"user_id": 1, "token": "a" * 32, "token_type": "bearer", "token_expiry": "2030-01-01", "old_tokens": '["a"]'}
    select = loaded(postgres, {"links": [row]}, owner=None, before=before)
    wanted = f"token = '{row['token']}', token_type, token_expiry, old_tokens"
    assert select(f"{wanted} FROM links") == [(0, "bearer", "2030-01-01", "{}")]
