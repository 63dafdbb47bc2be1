"""Runs in the sandbox as a set-up command, with the real servers. It fails if one of them is not put back."""

import time

import psycopg
import redis
from oraculum_runtime.core.markers import HARMLESS
from oraculum_runtime.core.observation import Observation
from oraculum_runtime.hooks import state
from oraculum_runtime.services import storage
from oraculum_runtime.services.servers import postgres_links

ADDRESS = "host=db.invalid dbname=shop user=shop"
one = psycopg.connect(ADDRESS, autocommit=True)
cache = redis.Redis("cache.invalid", db=5)
one.execute(r"""
    CREATE SCHEMA "Odd schema";
    CREATE TABLE "Odd schema"."a ""b" (id int GENERATED ALWAYS AS IDENTITY,
        twice int GENERATED ALWAYS AS (id * 2) STORED);
    CREATE TABLE owners (id serial PRIMARY KEY, name text, photo bytea, weight float8, tags text[]);
    CREATE TABLE pets (id serial, owner int REFERENCES owners ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);
    CREATE TABLE old_pets () INHERITS (pets);
    CREATE TABLE visits (day int) PARTITION BY RANGE (day);
    CREATE TABLE early_visits PARTITION OF visits FOR VALUES FROM (0) TO (10);
    CREATE TABLE log (line text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN INSERT INTO log VALUES ('new'); RETURN NEW; END $$;
    CREATE TRIGGER note AFTER INSERT ON owners FOR EACH ROW EXECUTE FUNCTION note();
    CREATE VIEW names AS SELECT id, name FROM owners;
    CREATE SEQUENCE unused START 40;
    INSERT INTO owners (name, photo, weight, tags) SELECT E'a\tb\n\\.\n' || n, '\x00ff', 0.1 + n, '{x,NULL}'
        FROM generate_series(1, 300) n;
    INSERT INTO pets (owner) VALUES (1), (2);
    INSERT INTO old_pets (owner) VALUES (3);
    INSERT INTO visits VALUES (1);
    INSERT INTO "Odd schema"."a ""b" DEFAULT VALUES;
    CREATE TABLE secrets (word text);
    INSERT INTO secrets VALUES ('hidden');
    ALTER TABLE secrets ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY only_adding ON secrets FOR INSERT WITH CHECK (true)
""")
cache.hset("basket", mapping={"nails": 3})
cache.set("session", "abc", ex=500)
TABLES = ('"Odd schema"."a ""b"', "owners", "pets", "visits", "log", "secrets")
SEQUENCES = ("owners_id_seq", "pets_id_seq", "unused")


def content():
    reader = postgres_links.link(postgres_links.PLANTER, "shop")
    queries = [f"TABLE {name}" for name in TABLES] + [f"SELECT last_value, is_called FROM {name}" for name in SEQUENCES]
    return [reader.rows(query) for query in queries], {key: cache.dump(key) for key in cache.scan_iter()}


start, before = storage.snapshot(), content()
assert not storage.restore()
for statement in (
    "INSERT INTO owners (name) VALUES ('x')",
    "INSERT INTO owners (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET name = 'x'",
    "DELETE FROM owners WHERE id = 1",
    "UPDATE names SET name = 'x' WHERE id = 2",
    "UPDATE pets SET owner = 9",
    "TRUNCATE owners RESTART IDENTITY CASCADE",
    "INSERT INTO visits VALUES (2)",
    "DELETE FROM early_visits",
    "WITH gone AS (DELETE FROM log RETURNING 1) SELECT nextval('unused')",
    'INSERT INTO "Odd schema"."a ""b" DEFAULT VALUES',
    'DELETE FROM "Odd schema"."a ""b"',
    "INSERT INTO secrets VALUES ('x')",
    "BEGIN; INSERT INTO pets (owner) VALUES (1); ROLLBACK",
    "BEGIN; SAVEPOINT a; INSERT INTO log VALUES ('x'); RELEASE a; COMMIT",
):
    one.execute(statement)
    assert content() != before, statement
    storage.restore()
    assert content() == before, statement

for change in (lambda: cache.hincrby("basket", "nails"), cache.flushall, lambda: cache.rpush("list", 1)):
    change()
    assert storage.restore() and content() == before and 400 < cache.ttl("session") <= 500

# Commits are real: a deferred constraint is checked, another connection sees them, and time goes on.
other = psycopg.connect(ADDRESS)
other.execute("INSERT INTO pets (owner) VALUES (999)")
try:
    other.commit()
    raise AssertionError("a deferred constraint let a row pass")
except psycopg.errors.ForeignKeyViolation:
    pass
first = one.execute("INSERT INTO log VALUES ('seen') RETURNING now()").fetchone()
time.sleep(0.01)
assert other.execute("SELECT now() FROM log WHERE line = 'seen'").fetchone() > first

# Neither an open transaction nor one that its driver will not end keeps the rows from going back.
other.execute("UPDATE owners SET name = 'uncommitted'")
storage.restore()
assert other.execute("SELECT count(*) FROM owners WHERE name = 'uncommitted'").fetchone() == (0,)
other.rollback()
one.execute("UPDATE owners SET name = 'committed' WHERE id = 1")
block = other.transaction()
block.__enter__()
other.execute("UPDATE owners SET name = 'held'")
storage.restore()
assert content() == before

# Each of several snapshots can be returned to.
one.execute("INSERT INTO owners (name) VALUES ('second')")
cache.set("step", 2)
assert storage.growth() == {"owners": 1, "log": 1, "(redis)": 1}
second, in_second = storage.snapshot(), content()
one.execute("DELETE FROM pets")
third, in_third = storage.snapshot(), content()
for checkpoint, expected in ((start, before), (third, in_third), (second, in_second), (start, before)):
    one.execute("INSERT INTO pets (owner) VALUES (5)")
    storage.load(checkpoint)
    assert content() == expected
    one.execute("INSERT INTO owners (name) VALUES ('more')")
    storage.restore()
    assert content() == expected

# Long enough for the tables to be vacuumed several times.
for number in range(40):
    one.execute("UPDATE owners SET name = 'x' WHERE id = %s", [number + 1])
    storage.restore()
    assert content() == before, number

# A table that is made later keeps the application's own rows, and loses those of an input.
one.execute(f"CREATE TABLE later AS SELECT unnest(ARRAY['own', '{HARMLESS}']) AS word")
storage.restore()
one.execute("INSERT INTO later VALUES ('next')")
storage.restore()
assert one.execute("TABLE later").fetchall() == [("own",)]
assert not state.seen.unfaithful, state.seen.unfaithful
assert any("changes the database's schema" in text for text in state.seen.assumptions)

for statement, is_sql in (
    ("SELECT a FROM nowhere WHERE b ILIKE $1; COMMIT; DELETE FROM owners", True),
    ("SELECT 1 FROM t WHERE a = 'x' OR OR b", False),
    ("SELECT `a` FROM t LIMIT 1, 2", False),
    ("SELECT 'a", False),
    ("SELECT '\0'", False),
):
    assert postgres_links.parses(statement) == is_sql, statement
assert content() == before

# Rows that cannot go back make the next call doubtful.
one.execute("DELETE FROM log; ALTER TABLE log ADD CHECK (false)")
storage.restore()
state.seen = Observation()
one.execute("SELECT 1")
assert "could not be restored" in state.seen.unfaithful
