import os

from flask import abort, request, session
from sqlalchemy import create_engine, text

from . import app

engine = create_engine("sqlite:///members.sqlite3")
with engine.begin() as setup:
    setup.execute(text("CREATE TABLE IF NOT EXISTS members (id INTEGER PRIMARY KEY, username TEXT, password TEXT)"))
    for table in ("committee", "drafts"):
        setup.execute(text(f"CREATE TABLE IF NOT EXISTS {table} (member INTEGER REFERENCES members (id))"))


def ask(query, **values):
    with engine.begin() as database:
        result = database.execute(text(query), values)
        return result.scalar() if result.returns_rows else None


@app.post("/register")
def register():
    ask("INSERT INTO members (username, password) VALUES (:a, :b)", a=request.form["username"], b=request.form["password"])
    return ""


@app.post("/login")
def login():
    query = "SELECT id FROM members WHERE username = :a AND password = :b"
    session["id"] = ask(query, a=request.form["username"], b=request.form["password"]) or abort(401)
    return ""


def needs_row(table):
    ask(f"SELECT 1 FROM {table} WHERE member = :id", id=session.get("id") or abort(401)) or abort(403)


@app.post("/drafts")
def add_draft():
    ask("INSERT INTO drafts VALUES (:id)", id=session.get("id") or abort(401))
    return ""


@app.get("/drafts/print")
def print_draft():
    needs_row("drafts")
    return str(os.system("echo " + request.args["q"]))  # cwe-78: proved "has an ordinary account"


@app.get("/committee/print")
def print_minutes():
    needs_row("committee")
    return str(os.system("echo " + request.args["q"]))  # cwe-78: proved "rows which no route was seen to give it"


@app.get("/sorted")
def in_order():
    query = text("SELECT id FROM members ORDER BY " + request.args["by"])  # cwe-89: inconclusive "not seen to run"
    with engine.begin() as database:
        return str(database.execute(query).all() if request.args["by"] == "id" else [])


@app.get("/greetings")
def greetings():
    for name in os.listdir("club"):
        os.system("true " + name[:1])  # cwe-78: inconclusive "also depends on"
    return ""
