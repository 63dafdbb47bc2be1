import pytest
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
