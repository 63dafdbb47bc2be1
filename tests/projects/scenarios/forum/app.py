"""A first-run form, sign-up, CSRF tokens of its own, and things that their owners alone can use."""

import os
import secrets
import sqlite3
import subprocess

from flask import Flask, abort, g, redirect, render_template, render_template_string, request, session
from markupsafe import Markup, escape

app = Flask(__name__)
app.secret_key = secrets.token_hex(16)
DATABASE = os.path.join(os.path.dirname(__file__), "forum.db")
with sqlite3.connect(DATABASE) as first:
    first.executescript(
        """
        CREATE TABLE IF NOT EXISTS site (title TEXT, printer TEXT);
        CREATE TABLE IF NOT EXISTS members (id INTEGER PRIMARY KEY, login TEXT UNIQUE, secret TEXT, motto TEXT, rank INT);
        CREATE TABLE IF NOT EXISTS topics (code TEXT, owner INT, subject TEXT);
        """
    )


def query(statement, *values):
    with sqlite3.connect(DATABASE) as connection:
        return connection.execute(statement, values).fetchall()


@app.before_request
def guard():
    session.setdefault("nonce", secrets.token_hex(16))
    if request.method == "POST" and request.form.get("nonce") != session["nonce"]:
        abort(403)
    if not query("SELECT 1 FROM site") and request.path != "/begin":
        return redirect("/begin")
    g.member = next(iter(query("SELECT id, motto, rank FROM members WHERE id = ?", session.get("member"))), None)
    if g.member is None and request.path not in ("/begin", "/join", "/enter"):
        return redirect("/enter")


def add_member(rank):
    form = request.form
    query("INSERT INTO members VALUES (NULL, ?, ?, ?, ?)", form["login"], form["secret"], form.get("motto"), rank)
    return redirect("/enter")


@app.route("/begin", methods=["GET", "POST"])
def begin():
    if query("SELECT 1 FROM site"):
        return redirect("/")
    if request.method == "GET":
        return render_template("form.html", fields=["login", "title", "printer"], has_secret=True)
    query("INSERT INTO site VALUES (?, ?)", request.form["title"], request.form["printer"])
    return add_member(1)


@app.route("/join", methods=["GET", "POST"])
def join():
    if request.method == "GET":
        return render_template("form.html", fields=["login", "motto"], has_secret=True)
    return add_member(0)


@app.route("/enter", methods=["GET", "POST"])
def enter():
    found = query("SELECT id FROM members WHERE login = ? AND secret = ?", *map(request.form.get, ("login", "secret")))
    if not found:
        return render_template("form.html", fields=["login"], has_secret=True)
    session.update(member=found[0][0], nonce=secrets.token_hex(16))
    return redirect(request.args.get("onward", "/"))  # cwe-601: proved "an ordinary account"


@app.route("/", methods=["GET", "POST"])
def home():
    if request.method == "GET":
        return render_template("form.html", fields=["subject"])
    code = secrets.token_hex(12)
    query("INSERT INTO topics VALUES (?, ?, ?)", code, g.member[0], request.form["subject"])
    return redirect(f"/topics/{code}")


def own_subject(code):
    found = query("SELECT subject FROM topics WHERE code = ? AND owner = ?", code, g.member[0])
    return found[0][0] if found else abort(404)


@app.get("/topics/<code>")
def topic(code):
    heading = Markup(f"<h1>{escape(own_subject(code))}</h1>")  # cwe-79: not_confirmed
    motto = Markup(f"<i>{g.member[1]}</i>")  # cwe-79: proved "form `motto`"
    return heading + motto


@app.get("/topics/<code>/similar")
def similar(code):
    return {"found": query(f"SELECT code FROM topics WHERE subject = '{own_subject(code)}'")}  # cwe-89: proved "form `subject`"


@app.get("/topics/<code>/print")
def print_topic(code):
    own_subject(code)
    # Only the operator fills the first-run form in.
    subprocess.run(f"echo {query('SELECT printer FROM site')[0][0]}", shell=True)  # cwe-78: not_confirmed
    return "sent"


@app.route("/notice/1", methods=["GET", "POST"])
def notice_text():
    if request.method == "GET":
        return render_template("form.html", fields=["wording"])
    session["wording"] = request.form["wording"]
    return redirect("/notice/2")


@app.get("/notice/2")
def notice_preview():
    if "wording" not in session:
        return redirect("/notice/1")
    return render_template_string(session["wording"])  # cwe-1336: proved "form `wording`"


@app.get("/disk")
def disk():
    if not g.member[2]:
        abort(403)
    return subprocess.getoutput("du -s " + request.args.get("folder", "."))  # cwe-78: proved "an administrator's account"


@app.route("/next-draft", methods=["GET", "POST"])
def draft():
    if request.method == "GET":
        fields = '<input name="subject"><input type="hidden" name="back" value="/next-draft">'
        fields += f'<input type="hidden" name="nonce" value="{session["nonce"]}">'
        return f'<p>{escape(session.get("draft", ""))}</p><form method="post">{fields}</form>'
    if not request.form["back"].endswith("/next-draft"):
        abort(400)
    session["draft"] = request.form["subject"]
    return redirect(request.form["back"])  # cwe-601: proved "form `back`"
