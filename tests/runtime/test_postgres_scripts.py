from pathlib import Path

import pytest
from both_databases import connect
from oraculum_runtime.hooks import state
from oraculum_runtime.services.servers import (
    postgres_drivers,
    postgres_links,
    postgres_scripts,
    postgres_state,
    switchboard,
)
from oraculum_runtime.services.servers.postgres_scripts import statements_of


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO t VALUES ('a;b', 'it''s; so', E'\\';', \"odd;name\")",
        "CREATE FUNCTION f() RETURNS int AS $body$ SELECT 1; SELECT $$;$$ $body$ LANGUAGE sql",
        "CREATE FUNCTION g() RETURNS int BEGIN ATOMIC SELECT 1; SELECT 2; END",
        "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)",
    ],
)
def test_a_semicolon_inside_a_statement_does_not_end_it(statement):
    script = f"\\connect shop\n-- one; two\n{statement};/* ; */\nSELECT 9"
    assert list(statements_of(script)) == [(statement, []), ("SELECT 9", [])]


@pytest.mark.parametrize("ending", ["\\.", "\\.  "])
def test_copied_rows_are_data(ending):
    script = f"COPY t FROM stdin;\n1\tit's;\n{ending}\nSELECT 9;"
    assert list(statements_of(script)) == [("COPY t FROM stdin", [b"1\tit's;\n"]), ("SELECT 9", [])]


def write(source, scripts):
    for name, text in scripts.items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text)


def fill(postgres):
    """Gives the tables that the database then has."""
    postgres_links.connect = lambda _user, database: connect(postgres.folder, "application", database)
    postgres_scripts.fill_if_empty(postgres.name)
    listed = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1"
    return [name for (name,) in postgres_links.connect("", postgres.name).rows(listed)]


def test_only_a_whole_word_marks_a_script_as_another_engines(source, postgres):
    others = ["initMySQLTables.sql", "mssql/all.sql", "schema_mysql.sql", "sqlite3.sql"]
    write(source, dict.fromkeys([*others, "Tests/rows.sql", "1.down.sql"], "CREATE TABLE unwanted ()"))
    write(source, {"coracle/boats.sql": "CREATE TABLE boats ()", "oracles.sql": "CREATE TABLE oracles ()"})
    assert fill(postgres) == ["boats", "oracles"]
    assert postgres_scripts.assumptions == state.seen.assumptions
    assert postgres_scripts.assumptions == [
        "the database is as coracle/boats.sql, oracles.sql make it",
        f"these scripts were not run, since their paths name another database: {', '.join(others)}",
    ]


def test_the_only_script_is_named_if_it_is_passed_over(source, postgres):
    write(source, {"oracle/schema.sql": "CREATE TABLE prophecies ()"})
    assert fill(postgres) == []
    (note,) = postgres_scripts.assumptions
    assert note.endswith("another database: oracle/schema.sql")


@pytest.mark.parametrize(
    ("script", "is_listed"),
    [
        ("REVOKE INSERT ON notes FROM web;", True),
        ("CREATE TABLE more (); grant select\n  on notes\n  to web;", True),
        ("ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO web;", True),
        ("ALTER TABLE notes OWNER TO keeper;", True),
        ("DO $$ BEGIN REVOKE ALL ON notes FROM web; END $$;", True),
        (
            "-- Grant it to all\nALTER TABLE notes ADD owner text; INSERT INTO notes VALUES ('grant it to me');",
            False,
        ),
    ],
)
def test_privileges_that_are_not_enforced_are_listed_for_the_start_and_each_call(source, script, is_listed):
    write(source, {"schema.sql": "CREATE TABLE notes ()", "rights.sql": script, "mysql.sql": "GRANT ALL ON *.* TO web"})
    switchboard.ask = lambda _command: {}
    postgres_drivers.patch("aiopg", None)
    postgres_state.note_use()
    for listed in (postgres_scripts.assumptions, state.seen.assumptions):
        assert any("the privileges and owners in rights.sql are not enforced" in one for one in listed) == is_listed


@pytest.mark.parametrize(("script", "read"), [("CREATE TABLE notes ()", [".sql"]), ("SELECT 1", [".sql", ".py"])])
def test_source_files_are_read_for_a_schema_only_if_no_script_has_one(source, script, read):
    write(source, {"app.py": "run('SELECT * FROM notes')", "schema.sql": script})
    opened, read_text = [], Path.read_text
    Path.read_text = lambda path, **options: opened.append(path.suffix) or read_text(path, **options)
    assert postgres_scripts.has_no_schema() == (".py" in read)
    assert opened == read
