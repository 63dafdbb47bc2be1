"""What mapping and restoring cost as an application gets ten times the routes, tests and tables."""

from __future__ import annotations

from support import HERE, Bench, bench, options, timed

TABLES = (20, 200)
APPLICATION = """import sqlite3
from flask import Flask, redirect, request
from markupsafe import escape
app = Flask(__name__)
def database():
    return sqlite3.connect("site.db")
"""
RESOURCE = """
with database() as connection:
    connection.execute("CREATE TABLE IF NOT EXISTS {name} (id INTEGER PRIMARY KEY, title)")
    connection.executemany("INSERT OR IGNORE INTO {name} VALUES (?, 'A title')", [(at,) for at in range(100)])
@app.get("/{name}")
def list_{name}():
    rows = database().execute("SELECT title FROM {name} ORDER BY id DESC LIMIT 5")
    return '<form method="post"><input name="title"></form>' + "".join(f"<p>{{escape(row[0])}}</p>" for row in rows)
@app.post("/{name}")
def add_{name}():
    with database() as connection:
        connection.execute("INSERT INTO {name} (title) VALUES ('" + request.form["title"].replace("'", "''") + "')")
    return redirect("/{name}")
"""
# No request runs it, so the crawl goes everywhere and the tests are run.
UNREACHED = """
@app.after_request
def audit(response):
    if app.config.get("AUDITS"):
        database().execute("DELETE FROM audits WHERE path = '" + request.path + "'")
    return response
"""
TEST = """
def test_{name}():
    assert app.test_client().post("/{name}", data={{"title": "New"}}).status_code == 302
"""


def write_source(here: Bench, tables: int) -> None:
    names = [f"things{number}" for number in range(tables)]
    (here.source / "app.py").write_text(APPLICATION + "".join(RESOURCE.format(name=one) for one in names) + UNREACHED)
    (here.source / "test_app.py").write_text("from app import app\n" + "".join(TEST.format(name=one) for one in names))


given = options(__doc__, seconds=5)
print(f"{'tables':>8}{'routes':>8}{'mapping':>12}{'memory':>10}{'a call that writes':>22}")
for count in TABLES:
    with bench(given.binary, HERE / "targets/requirements.txt") as here:
        write_source(here, count)
        here.flag("sql-injection", "app.py", "INTO things0 (title)")
        (row,) = here.run("--full-budget", "--budget", str(given.seconds))
        if "input arrived" not in row["reason"]:
            raise SystemExit(row["reason"])
        call = 1000 * given.seconds / row["executions"]
        here.flag("sql-injection", "app.py", "DELETE FROM audits")
        # The search gets next to no time, so nearly all of it is the map's.
        done = timed(here.command("--force", "--jobs", "1", "--budget", "0.1"))
        print(f"{count:8}{2 * count:8}{done.seconds:10.1f} s{done.megabytes:7.0f} MB{call:19.2f} ms", flush=True)
