"""No reply shows an id, no route says that one is a number, and each thing needs the one above it."""

import sqlite3
import subprocess

from flask import Flask, abort, request

app = Flask(__name__)
database = sqlite3.connect(":memory:", check_same_thread=False)
database.executescript("""
    CREATE TABLE board (id INTEGER PRIMARY KEY, title TEXT, is_open INTEGER);
    CREATE TABLE card (id INTEGER PRIMARY KEY, board INTEGER, title TEXT);
    CREATE TABLE hook (id INTEGER PRIMARY KEY, card INTEGER, host TEXT);
    INSERT INTO board VALUES (1, 'archive', 0), (2, 'old', 0), (3, 'older', 0);
""")


def one(query, *keys):
    if not all(key.isdecimal() for key in keys):
        abort(404)
    return database.execute(query, keys).fetchone() or abort(404)


def add(statement, *values):
    with database:
        database.execute(statement, values)
    return {"message": "done"}


@app.post("/board/create")
def create_board():
    return add("INSERT INTO board (title, is_open) VALUES (?, 1)", request.json["title"])


@app.post("/board/<b>/add_card")
def add_card(b):
    one("SELECT id FROM board WHERE id = ? AND is_open", b)
    return add("INSERT INTO card (board, title) VALUES (?, ?)", b, request.json["title"])


@app.post("/board/<b>/card/<c>/add_hook")
def add_hook(b, c):
    one("SELECT id FROM card WHERE board = ? AND id = ?", b, c)
    return add("INSERT INTO hook (card, host) VALUES (?, ?)", c, request.json["host"])


@app.post("/card/<c>/try_hook/<h>")
def try_hook(c, h):
    (host,) = one("SELECT host FROM hook WHERE card = ? AND id = ?", c, h)
    subprocess.run(f"echo {host}", shell=True)  # cwe-78: proved "/board/4/add_card"
    return {"message": "done"}
