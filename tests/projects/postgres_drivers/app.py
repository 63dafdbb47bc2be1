"""Connections that last as long as the process, and a schema that only an operator loads."""

import os

import pg8000.dbapi
import psycopg
import psycopg2.extras
from flask import Flask, request

app = Flask(__name__)
old = psycopg2.connect("host=db.invalid port=1 user=clerk dbname=stock sslmode=require", application_name="till")
new = psycopg.connect("postgresql://clerk@/stock?host=/run/postgresql", autocommit=True)
new.execute("SET TIME ZONE 'Asia/Tokyo'")
new.execute("SELECT count(*) FROM parts WHERE id > %s", [0], prepare=True)


def name_test(name):
    return f"name = '{name}'"  # cwe-89: confirmed "privileges and owners in schema.sql are not enforced"


@app.get("/parts")
def parts():
    """A probe that does not parse leaves the transaction failed."""
    cursor = old.cursor(cursor_factory=psycopg2.extras.RealDictCursor)
    cursor.execute("SELECT sizes FROM parts WHERE name = 'bolt; short'")
    assert cursor.fetchone() == {"sizes": [4, 6]}
    cursor.execute(f"SELECT id FROM parts WHERE (({name_test(request.args['name'])}))")
    return cursor.fetchall()


@app.get("/session")
def session():
    """A worker's connection is its own, and has the settings and statements of the one that it inherited."""
    count = new.execute("SELECT count(*) FROM parts WHERE id > %s", [0], prepare=True).fetchone()
    is_own = new.execute("SELECT pg_backend_pid()").fetchone() != (new.info.backend_pid,)
    if is_own and count == (1,) and new.execute("SHOW TIME ZONE").fetchone() == ("Asia/Tokyo",):
        os.system(f"stamp {request.args['name']}")  # cwe-78: confirmed
    return {}


@app.get("/lists")
def lists():
    """A table that a request makes is not there for the replay, nor for the next call."""
    name = request.args["name"]
    new.execute(psycopg.sql.SQL("CREATE TABLE {} (part int)").format(psycopg.sql.Identifier(name)))
    os.system(f"announce {name}")  # cwe-78: confirmed
    return {}


@app.get("/sizes")
def sizes():
    with pg8000.dbapi.connect("auditor", host="replica.invalid", port=15432, database="stock", ssl_context=True) as one:
        cursor = one.cursor()
        cursor.execute(f"SELECT sizes FROM parts WHERE name = '{request.args['name']}'")  # cwe-89: confirmed
        return list(cursor.fetchall())


@app.get("/recent")
def recent():
    query = f"SELECT id FROM parts WHERE id IN %s AND now() - INTERVAL %s < now() AND name = '{request.args['name']}'"
    cursor = old.cursor()
    cursor.execute(query, [(1, 2), "1 day"])  # cwe-89: confirmed
    return cursor.fetchall()
