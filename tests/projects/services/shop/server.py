import pymysql
from flask import Flask, request

app = Flask(__name__)


def connect():
    return pymysql.connect(host="db.invalid")


def column(query):
    with connect() as database, database.cursor() as cursor:
        cursor.execute(query)
        return " ".join(str(text) for (text,) in cursor.fetchall())


@app.post("/reviews")
def add_review():
    text = request.form["text"]
    with connect() as database, connect() as other:
        cursor = database.cursor()
        cursor.execute("INSERT INTO reviews (previewed) VALUES (%s)", (text,))
        cursor.execute("ROLLBACK")
        other.cursor().execute("INSERT INTO reviews (abandoned) VALUES (%s)", (text,))
        cursor.execute("INSERT INTO reviews (kept) VALUES (%s)", (text,))
        cursor.execute("SAVEPOINT trial")
        cursor.execute("INSERT INTO reviews (undone) VALUES (%s)", (text,))
        cursor.execute("ROLLBACK TO SAVEPOINT trial")
        database.commit()
    return ""


@app.get("/reviews/kept")
def kept():
    return "<p>" + column("SELECT kept FROM reviews")  # cwe-79: confirmed "SQLite stands in for MySQL"


@app.get("/reviews/previewed")
def previewed():
    return "<p>" + column("SELECT previewed FROM reviews")  # cwe-79: not_confirmed


@app.get("/reviews/undone")
def undone():
    return "<p>" + column("SELECT undone FROM reviews")  # cwe-79: not_confirmed


@app.get("/reviews/abandoned")
def abandoned():
    return "<p>" + column("SELECT abandoned FROM reviews")  # cwe-79: not_confirmed
