import re
import sqlite3
from xml.etree import ElementTree

import ldap3
import psycopg2
import sqlalchemy
from flask import Blueprint, abort, request
from ldap3.utils.conv import escape_filter_chars
from lxml import etree

routes = Blueprint("queries", __name__)


STAFF = "<staff><person name='a'/></staff>"


def db():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (a TEXT, b INTEGER)")
    return connection


def run(query):
    return db().execute(query).fetchall()


def select_by(value):
    return "SELECT a FROM t WHERE a = '" + value + "'"  # B608: confirmed


class Journal:
    def execute(self, text):
        return len(text)


@routes.get("/quoted")
def quoted():
    q = request.args.get("q", "")
    db().execute(f"SELECT a FROM t WHERE a = '{q}'")  # cwe-89: confirmed "recorded_call"
    return ""


@routes.get("/numeric")
def numeric():
    q = request.args.get("q", "")
    db().execute("SELECT a FROM t WHERE b = " + q)  # cwe-89: confirmed
    return ""


@routes.get("/inserted")
def inserted():
    q = request.args.get("q", "")
    db().execute(f"INSERT INTO t VALUES ('{q}', 1)")  # cwe-89: confirmed
    return ""


@routes.get("/ordered")
def ordered():
    q = request.args.get("q", "")
    db().execute(f"SELECT a FROM t ORDER BY {q}")  # cwe-89: confirmed
    return ""


@routes.get("/backslashed")
def backslashed():
    q = request.args.get("q", "")
    escaped = q.replace("'", "\\'")
    db().execute(f"SELECT a FROM t WHERE a = '{escaped}'")  # cwe-89: confirmed
    return ""


@routes.get("/bound")
def bound():
    q = request.args.get("q", "")
    db().execute("SELECT a FROM t WHERE a = ?", (q,))  # cwe-89: not_reproduced "no input arrived"
    return ""


@routes.get("/doubled")
def doubled():
    q = request.args.get("q", "")
    escaped = q.replace("'", "''")
    db().execute(f"SELECT a FROM t WHERE a = '{escaped}'")  # cwe-89: not_reproduced "input arrived at the sink"
    return ""


@routes.get("/column_names")
def column_names():
    q = request.args.get("q", "")
    columns = ", ".join(name for name in re.split(r"[ ,]", q) if name.isalpha() and len(name) > 6)
    db().execute(f"SELECT {columns or 'a'} FROM t")  # cwe-89: not_reproduced
    return ""


@routes.get("/signed_order")
def signed_order():
    q = request.args.get("q", "")
    if not re.fullmatch(r"-?\w+( (ASC|DESC))?", q):
        abort(400)
    db().execute(f"SELECT a FROM t ORDER BY {q}")  # cwe-89: not_reproduced
    return ""


@routes.get("/cast")
def cast():
    q = request.args.get("q", "")
    db().execute(f"SELECT a FROM t WHERE b = {int(q)}")  # cwe-89: not_reproduced "low"
    return ""


@routes.get("/two_parts")
def two_parts():
    q = request.args.get("q", "")
    safe = "a = '" + q.replace("'", "''") + "'"  # B608: not_reproduced
    raw = "a = '" + q + "'"  # B608: confirmed
    db().execute(f"SELECT a FROM t WHERE {safe} OR {raw}")
    return ""


@routes.get("/one_helper_twice")
def one_helper_twice():
    q = request.args.get("q", "")
    run("SELECT a FROM t WHERE a = '" + q.replace("'", "''") + "'")  # cwe-89: not_reproduced
    run("SELECT a FROM t WHERE a = '" + q + "'")  # cwe-89: confirmed
    return ""


@routes.get("/built_elsewhere")
def built_elsewhere():
    q = request.args.get("q", "")
    run(select_by(q))
    return ""


@routes.get("/not_a_database")
def not_a_database():
    q = request.args.get("q", "")
    Journal().execute(f"SELECT a FROM t WHERE a = '{q}'")  # cwe-89: inconclusive "nothing to judge"
    return ""


@routes.get("/alchemy")
def alchemy():
    q = request.args.get("q", "")
    with sqlalchemy.create_engine("sqlite://").connect() as connection:
        connection.execute(sqlalchemy.text(f"SELECT 1 WHERE 'a' = '{q}'"))  # cwe-89: confirmed
    return ""


@routes.get("/alchemy_bound")
def alchemy_bound():
    q = request.args.get("q", "")
    with sqlalchemy.create_engine("sqlite://").connect() as connection:
        connection.execute(sqlalchemy.text("SELECT 1 WHERE 'a' = :q"), {"q": q})  # cwe-89: no_input
    return ""


@routes.get("/server")
def server():
    q = request.args.get("q", "")
    with psycopg2.connect(host="db.invalid").cursor() as cursor:
        cursor.execute(f"SELECT a FROM t WHERE b = %s AND a = '{q}'", (1,))  # cwe-89: confirmed "PostgreSQL is a private server"
    return ""


@routes.get("/xpath")
def xpath():
    q = request.args.get("q", "")
    etree.fromstring(STAFF).xpath(f"//person[@name='{q}']")  # cwe-643: confirmed
    return ""


@routes.get("/xpath_compiled")
def xpath_compiled():
    q = request.args.get("q", "")
    find = etree.XPath(f'//person[@name="{q}"]')
    find(etree.fromstring(STAFF))  # cwe-643: confirmed
    return ""


@routes.get("/xpath_subset")
def xpath_subset():
    q = request.args.get("q", "")
    ElementTree.fromstring(STAFF).findall(f"person[@name='{q}']")  # cwe-643: confirmed
    return ""


@routes.get("/xpath_variable")
def xpath_variable():
    q = request.args.get("q", "")
    etree.fromstring(STAFF).xpath("//person[@name=$name]", name=q)  # cwe-643: no_input
    return ""


@routes.get("/xpath_stripped")
def xpath_stripped():
    q = request.args.get("q", "")
    name = q.replace("'", "")
    etree.fromstring(STAFF).xpath(f"//person[@name='{name}']")  # cwe-643: not_reproduced
    return ""


@routes.get("/ldap")
def ldap():
    q = request.args.get("q", "")
    directory = ldap3.Connection(ldap3.Server("directory.invalid"), auto_bind=True)
    directory.search("o=x", f"(&(objectClass=person)(uid={q}))")  # cwe-90: confirmed
    return ""


@routes.get("/ldap_escaped")
def ldap_escaped():
    q = request.args.get("q", "")
    directory = ldap3.Connection(ldap3.Server("directory.invalid"), auto_bind=True)
    directory.search("o=x", f"(uid={escape_filter_chars(q)})")  # cwe-90: not_reproduced
    return ""


@routes.get("/as_an_alias")
def as_an_alias():
    q = request.args["q"].replace(" ", "_")
    doubled = q.replace('"', '""')
    db().execute(f'SELECT a AS "{doubled}" FROM t')  # cwe-89: not_reproduced
    db().execute(f'SELECT a AS "{q}" FROM t')  # cwe-89: confirmed
    return ""
