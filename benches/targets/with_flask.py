import sqlite3

from flask import Flask, request

app = Flask(__name__)
database = sqlite3.connect(":memory:", check_same_thread=False)
database.execute("CREATE TABLE books (title)")


@app.get("/search")
def search() -> str:
    title = request.args.get("title", "")
    rows = database.execute("SELECT title FROM books WHERE title = '" + title.replace("'", "''") + "'").fetchall()
    return str(len(rows))
