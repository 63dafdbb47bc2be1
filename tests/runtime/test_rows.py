"""Planting rows and accounts, and what mapping asks of the tables, on SQLite and on PostgreSQL."""

import pytest
from both_databases import tables
from oraculum_runtime.core.markers import HARMLESS
from oraculum_runtime.hooks import state, statements
from oraculum_runtime.services import rows
from oraculum_runtime.services.servers import postgres_state
from oraculum_runtime.services.tables import live

SCHEMA = """
CREATE TABLE users (
    id SERIAL PRIMARY KEY, username VARCHAR(8) NOT NULL UNIQUE, password TEXT NOT NULL, is_admin BOOL NOT NULL,
    is_active BOOL DEFAULT false, level INTEGER NOT NULL, api_key TEXT, last_login TIMESTAMP
);
CREATE TABLE notes (id SERIAL PRIMARY KEY, owner INTEGER NOT NULL REFERENCES users (id), title TEXT);
CREATE TABLE permissions (name TEXT);
"""
ROLES = """
CREATE TABLE roles (id SERIAL PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE users (id SERIAL PRIMARY KEY, email TEXT, password TEXT, role_id INTEGER NOT NULL REFERENCES roles);
"""


def assumed(text):
    return any(text in one for one in state.seen.assumptions)


def test_planted_rows_give_no_rights_and_no_known_secret(source, database):
    select = database.make(SCHEMA).select
    rows.begin(is_wanted=True)
    ((user, name, is_admin, is_active, key),) = select("id, username, is_admin, is_active, api_key FROM users")
    assert (user, name, is_admin, is_active) == (1, HARMLESS, 0, 1) and HARMLESS not in key
    assert select("owner, title FROM notes") == [(user, HARMLESS)]
    assert select("* FROM permissions") == []
    assert state.seen.assumptions == [f"each table has a row, with `{HARMLESS}` for its names"]


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_planted_row_is_ours_or_anothers(source, database, is_ours):
    select = database.make(SCHEMA).select
    assert rows.plant_account("visitor", b"$2b$hash")
    rows.plant(for_account=is_ours)
    assert select("id, is_admin, level FROM users WHERE username = 'visitor'") == [(1, 0, 0)]
    assert select("owner = 1, title FROM notes") == [(is_ours, rows.PLANTED)]
    strangers = select("is_admin, level, length(password) FROM users WHERE id > 1")
    assert strangers == ([(0, 0, 32)] if database.enforces_links and not is_ours else [])
    assert assumed("a stranger has a row in users") == bool(strangers)


def test_the_applications_next_row_comes_after_the_planted_one(source, database):
    database.make(SCHEMA)
    rows.begin(is_wanted=True)
    database.run("INSERT INTO notes (owner) VALUES (1)")
    assert list(live.last_numbers(["notes", "permissions", "(files)"])) == [("notes", 2)]


def test_unique_columns_and_checks_get_values_that_they_take(source, database):
    select = database.make("""
        CREATE TABLE pages (
            slug VARCHAR(7) PRIMARY KEY, place INTEGER UNIQUE, code CHAR(2) NOT NULL,
            status VARCHAR(9) NOT NULL CHECK (status IN ('deleted', 'draft', 'published')),
            role TEXT NOT NULL CHECK (role IN ('owner', 'reader'))
        );
        CREATE TABLE letters (email TEXT NOT NULL CHECK (email LIKE '%@%'), weight INTEGER CHECK (weight > 5));
        INSERT INTO pages VALUES ('orqword', 1, 'de', 'draft', 'owner');
    """).select
    rows.begin(is_wanted=True)
    assert select("* FROM pages WHERE code <> 'de'") == [("orqwor1", 2, "or", "published", "reader")]
    assert select("* FROM letters") == [(f"{HARMLESS}@mail.invalid", None)]


def test_a_row_that_cannot_be_planted_is_named(source, database):
    select = database.make("""
        CREATE TABLE odd (size INTEGER NOT NULL CHECK (size = 37));
        CREATE TABLE grants (role TEXT NOT NULL CHECK (role IN ('admin', 'owner')));
        CREATE TABLE plain (id SERIAL PRIMARY KEY);
    """).select
    rows.begin(is_wanted=True)
    assert select("* FROM plain") == [(1,)] and select("* FROM grants") == []
    assert assumed("no row could be put into odd: ") and assumed("no row could be put into grants: ")


@pytest.mark.parametrize(
    ("roles", "is_administrator", "wanted"),
    [("('admin'), ('user')", False, 2), ("('pupil'), ('admin')", False, 1), ("('user'), ('admin')", True, 2)],
)
def test_an_account_gets_the_role_that_fits_it(source, database, roles, is_administrator, wanted):
    select = database.make(f"{ROLES} INSERT INTO roles (name) VALUES {roles};").select
    assert rows.plant_account("visitor", "hash", is_administrator=is_administrator, table="users")
    assert select("email, role_id FROM users") == [("visitor@mail.invalid", wanted)]


def test_an_ordinary_account_does_not_get_the_only_role_if_that_is_high(source, database):
    select = database.make(f"{ROLES} INSERT INTO roles (name) VALUES ('admin');").select
    assert rows.plant_account("visitor", "hash")
    assert select("role_id = 1 FROM users") == [(0,)]


def test_the_first_account_is_taken_over(source, database):
    select = database.make(SCHEMA).select
    assert not rows.take_over_first_account("admin", "ours")
    for values in ("2, 'later', 'x', false", "1, 'root', 'x', true"):
        database.run(f"INSERT INTO users VALUES ({values}, true, 0, NULL, NULL)")
    assert rows.take_over_first_account("admin", "ours")
    assert select("username, password FROM users ORDER BY id") == [("admin", "ours"), ("later", "x")]


def test_tables_are_noted_with_whether_our_words_went_into_them(source, database):
    database.make(SCHEMA)
    read, written = set(), {}
    with live.noting_tables(read, written):
        database.run("INSERT INTO permissions VALUES (?)", HARMLESS)
        database.run('UPDATE "users" SET level = ?', 3)
        database.run("SELECT 1 FROM notes JOIN permissions ON true")
    assert (read, written) == ({"notes", "permissions"}, {"permissions": True, "users": False})
    assert live.empty_among({*read, "missing"}) == {"notes"}


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_what_a_stand_in_announces_counts_as_sqlite_runs_it(source, database):
    database.make(SCHEMA)
    read = set()
    with live.noting_tables(read, {}):
        statements.note("SELECT 1 FROM shop.Notes", None, "postgres")
        database.run("SELECT 1 FROM Notes")
    assert read == {"Notes"}


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_sqlites_own_kinds_of_table_get_rows(source, database):
    select = database.make("""
        CREATE TABLE remarks (page TEXT REFERENCES PAGES (SLUG));
        CREATE TABLE pages (slug TEXT PRIMARY KEY) WITHOUT ROWID;
        CREATE VIRTUAL TABLE search USING fts5 (body);
    """).select
    rows.begin(is_wanted=True)
    assert select("* FROM remarks") == select(f"* FROM search('{HARMLESS}')") == [(HARMLESS,)]
    assert not assumed("no row")


def test_every_usual_type_of_postgres_gets_a_value(source, postgres):
    kinds = (
        "smallint, bigint, numeric(4,2), real, money, bool, date, timetz, timestamptz, interval, uuid, json, jsonb, "
        "bytea, inet, cidr, macaddr, text[], int[], mood[], mood, short, citext, hstore, ltree, tsvector, tstzrange, "
        "int4multirange, point, xml, bit, varbit, varchar(3), char(3)"
    )
    columns = ", ".join(f"c{at} {kind} NOT NULL" for at, kind in enumerate(kinds.split(", ")))
    select = postgres.make(f"""
        CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree;
        CREATE TYPE mood AS ENUM ('banned', 'calm');
        CREATE DOMAIN shorter AS varchar(2); CREATE DOMAIN short AS shorter;
        CREATE TABLE "Odd ""things" (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, twice bigint GENERATED ALWAYS AS (id * 2) STORED,
            shape polygon, {columns}
        );
    """).select
    rows.begin(is_wanted=True)
    assert select('id, twice, shape, c20, c21 FROM "Odd ""things"') == [(1, 2, None, "calm", "or")]
    assert select("""nextval('"Odd ""things_id_seq"')""") == [(2,)]


def test_parents_come_first_and_circles_together(source, postgres):
    select = postgres.make("""
        CREATE TABLE remarks (id serial PRIMARY KEY, above int REFERENCES remarks, shop uuid NOT NULL, item text);
        CREATE TABLE auth_user (id serial PRIMARY KEY, username text UNIQUE, password text, is_superuser bool);
        CREATE TABLE shops (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), keeper int NOT NULL REFERENCES auth_user);
        CREATE TABLE items (shop uuid REFERENCES shops, name text, PRIMARY KEY (shop, name));
        ALTER TABLE remarks ADD FOREIGN KEY (shop, item) REFERENCES items;
        CREATE TABLE hens (id serial PRIMARY KEY, egg int NOT NULL);
        CREATE TABLE eggs (id serial PRIMARY KEY, hen int NOT NULL REFERENCES hens);
        ALTER TABLE hens ADD FOREIGN KEY (egg) REFERENCES eggs;
        CREATE TABLE settings (id serial PRIMARY KEY);
        CREATE TABLE themes (setting int NOT NULL REFERENCES settings);
    """).select
    rows.begin(is_wanted=True)
    joined = "remarks JOIN shops ON shop = shops.id JOIN auth_user ON keeper = auth_user.id"
    assert select(f"item, username, is_superuser FROM {joined}") == [(HARMLESS, "stranger", 0)]
    assert select("1 FROM hens JOIN eggs ON egg = eggs.id") and select("* FROM settings") == []
    assert [one for one in state.seen.assumptions if one.startswith("no row")] == [
        "no row could be put into themes: it needs a row in settings"
    ]


@pytest.mark.parametrize(("is_administrator", "role"), [(False, "USER"), (True, "ADMIN")])
def test_an_accounts_rank_is_one_of_its_enum(source, postgres, is_administrator, role):
    select = postgres.make("""
        CREATE TYPE rank AS ENUM ('ADMIN', 'USER');
        CREATE TABLE users (id uuid PRIMARY KEY, email text, password text, role rank NOT NULL, groups text[]);
        INSERT INTO users VALUES ('00000000000040008000000000000001', 'first', '', 'ADMIN');
    """).select
    assert rows.plant_account("visitor", b"$2b$hash", is_administrator=is_administrator)
    assert select("password, role, groups FROM users WHERE email <> 'first'") == [("$2b$hash", role, "{}")]


def test_tables_are_named_with_their_schema_and_only_the_applications_count(source, postgres):
    postgres.make("""
        CREATE SCHEMA shop; CREATE SCHEMA oraculum_state;
        CREATE TABLE oraculum_state.saved (id int);
        CREATE TABLE shop."Orders" (id serial PRIMARY KEY);
        CREATE TABLE shop.auth_groups (id int);
        CREATE TABLE events (id int) PARTITION BY RANGE (id);
        CREATE TABLE all_events PARTITION OF events DEFAULT;
        CREATE VIEW recent AS SELECT * FROM events;
    """)
    assert list(tables()) == ["shop.Orders", "shop.auth_groups", "events"]
    read, written = set(), {}
    with live.noting_tables(read, written):
        postgres.run('SELECT 1 FROM PUBLIC.Events JOIN "recent" ON true JOIN pg_catalog.pg_type ON true')
        postgres.run('SET search_path = shop; INSERT INTO "Orders" VALUES (4) ON CONFLICT (id) DO UPDATE SET id = 5')
    assert (read, written) == ({"events", "recent"}, {"shop.Orders": False})
    postgres_state.growth = lambda: {"events": 1, "shop.Orders": 1}
    assert live.newest_row() == 4
    rows.plant(for_account=True)
    assert live.empty_among({*tables(), "recent"}) == {"shop.auth_groups"}


def test_the_catalog_is_read_again_only_when_its_version_changes(source, postgres):
    postgres.make("CREATE TABLE early (id int)")
    assert list(tables()) == ["early"]
    postgres.run("CREATE TABLE late (id int)")
    assert list(tables()) == ["early"]
    postgres_state.schema_version = lambda: 1
    assert list(tables()) == ["early", "late"]


def test_a_lock_of_the_targets_is_not_waited_for(source, postgres):
    select = postgres.make("CREATE TABLE held (id int); CREATE TABLE free (id int)").select
    postgres.run("BEGIN; LOCK held")
    rows.begin(is_wanted=True)
    assert select("* FROM free") == [(1,)] and assumed("no row could be put into held: ")
