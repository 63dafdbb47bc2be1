import contextlib
import os

import psycopg2
import pymongo
import redis
from flask import Flask, abort, request

app = Flask(__name__)
database = psycopg2.connect("host=db.invalid")
cache = redis.Redis("cache.invalid")
people = pymongo.MongoClient("mongodb://mongo.invalid").shop.people


def rows(query, *values):
    cursor = database.cursor()
    cursor.execute(query, values)
    database.commit()
    return cursor.fetchall()


@app.post("/notes")
def add_note():
    form = request.form
    rows("INSERT INTO notes (text, code, stars) VALUES (%s, %s, %s)", form["text"], form.get("code"), form.get("stars"))
    return ""


@app.get("/notes/texts")
def texts():
    return "".join(f"<p>{text}</p>" for (text,) in rows("SELECT text FROM notes"))  # cwe-79: confirmed "SQLite stands in for PostgreSQL"


@app.get("/notes/stars")
def stars():
    return "".join(f"<p>{stars}</p>" for (stars,) in rows("SELECT stars FROM notes"))  # cwe-79: not_confirmed


@app.get("/notes/codes")
def codes():
    return "".join(f"<p>{code}</p>" for (code,) in rows("SELECT code FROM notes"))  # cwe-79: not_confirmed


@app.get("/notes/<int:number>/export")
def export(number):
    if not rows("SELECT 1 FROM notes WHERE id = %s", number):
        abort(404)
    return str(os.system("echo " + request.args["name"]))  # cwe-78: confirmed "POST /notes"


@app.post("/motto")
def set_motto():
    cache.set("motto", request.form["motto"])
    return ""


@app.get("/motto")
def motto():
    return b"<p>" + (cache.get("motto") or b"") + b"</p>"  # cwe-79: confirmed "Redis is a stand-in"


@app.post("/scores")
def add_score():
    with cache.lock("scoring"):
        cache.zadd("scores", {request.form["player"]: 1})
    return ""


@app.get("/scores")
def scores():
    return b"<p>" + b" ".join(cache.zrange("scores", 0, -1))  # cwe-79: confirmed "POST /scores"


@app.get("/ping")
def ping():
    with contextlib.suppress(redis.ResponseError):
        if not cache.execute_command("BF.EXISTS", "hosts", request.args["host"]):
            abort(403)
    return str(os.system("echo " + request.args["host"]))  # cwe-78: inconclusive "does not know the command BF.EXISTS"


@app.post("/find")
def find():
    name = request.get_json()["name"]
    people.find_one({"name": name})  # cwe-943: confirmed "$ne"
    people.find_one({"name": str(name)})  # cwe-943: not_reproduced "input arrived"
    people.find_one({"name": {"$eq": name}})  # cwe-943: not_reproduced "input arrived"
    return ""


@app.post("/take")
def take():
    ((items,),) = rows("SELECT items FROM stock FOR UPDATE")
    if items <= 0:  # cwe-362: not_reproduced
        abort(409)
    rows("UPDATE stock SET items = items - 1")
    return "taken"
