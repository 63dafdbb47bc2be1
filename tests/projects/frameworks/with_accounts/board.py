import os
import sqlite3
from contextlib import closing

from flask import Flask, abort, render_template, request, session

app = Flask(__name__)
app.secret_key = os.environ["BOARD_SECRET"]


def query(sql, *values):
    with closing(sqlite3.connect("board.db")) as db, db:
        return db.execute(sql, values).fetchall()


@app.post("/register")
def register():
    query("INSERT INTO users VALUES (?, ?)", request.form["username"], request.form["password"])
    return ""


@app.post("/login")
def login():
    if not query("SELECT 1 FROM users WHERE name = ? AND password = ?", request.form["username"], request.form["password"]):
        abort(401)
    session["user"] = request.form["username"]
    return ""


@app.post("/post")
def post():
    if "user" not in session:
        abort(401)
    query("INSERT INTO posts VALUES (?)", request.form["text"])
    return ""


@app.get("/")
def board():
    return render_template("board.html", posts=query("SELECT text FROM posts"))


@app.get("/repeats")
def repeats():
    for (text,) in query("SELECT text FROM posts"):
        query(f"SELECT count(*) FROM posts WHERE text = '{text}'")  # cwe-89: confirmed "then GET /repeats"
    return ""


@app.get("/manage")
def manage():
    if (session.get("user"),) not in query("SELECT name FROM users WHERE rowid = 1"):
        abort(403)
    return str(os.system("echo " + request.args["q"]))  # cwe-78: proved "an administrator's account"
