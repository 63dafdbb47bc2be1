import os

import psycopg2
from flask import request

from . import app


@app.post("/notes")
def add_note():
    database = psycopg2.connect("dbname=club")
    database.cursor().execute("INSERT INTO notes (body) VALUES (%s)", (request.form["body"],))
    if not request.form["body"].isalnum():
        database.rollback()
        return "", 400
    database.commit()
    return ""


@app.get("/notes")
def notes():
    cursor = psycopg2.connect("dbname=club").cursor()
    cursor.execute("SELECT body FROM notes")
    return "<p>" + " ".join(row[0] for row in cursor.fetchall())  # cwe-79: inconclusive "form `body`"


def ask(query, value):
    with psycopg2.connect("dbname=club") as database:
        database.cursor().execute(query, (value,))


@app.get("/batch")
def batch():
    ask("SELECT 1 FROM notes WHERE batch = %s::uuid", request.args["id"])
    return str(os.system("echo " + request.args["id"]))  # cwe-78: not_confirmed


@app.get("/book")
def book():
    ask("INSERT INTO books (slug) VALUES (%s)", request.args["slug"])
    return str(os.system("echo " + request.args["slug"]))  # cwe-78: held


@app.get("/tag")
def tag():
    ask("INSERT INTO tags (name) VALUES (%s)", request.args["name"])
    return str(os.system("echo " + request.args["name"]))  # cwe-78: inconclusive "added constraints"
