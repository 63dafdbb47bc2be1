import sqlite3

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from markupsafe import escape

pages = Blueprint("catalogue", __name__)


def connect() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE books (title TEXT, author TEXT)")
    db.execute("INSERT INTO books VALUES ('Middlemarch', 'Eliot')")
    return db


@pages.get("/search")
def search() -> ResponseReturnValue:
    title = request.args.get("title", "").strip()
    query = f"SELECT title FROM books WHERE title LIKE '%{title}%'"
    return {"titles": [row[0] for row in connect().execute(query)]}


@pages.get("/by/<author>")
def by_author(author: str) -> ResponseReturnValue:
    quoted = author.replace("'", "''")
    rows = connect().execute(f"SELECT title FROM books WHERE author = '{quoted}'")
    return {"titles": [row[0] for row in rows]}


@pages.get("/missing")
def missing() -> ResponseReturnValue:
    title = escape(request.args.get("title", ""))
    return f"<p>We do not have <em>{title}</em>.</p>"


@pages.get("/review")
def review() -> ResponseReturnValue:
    site = escape(request.args.get("site", ""))
    return f'<a href="{site}">Read the review</a>'
