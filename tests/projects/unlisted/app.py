import ast
import html
import json
import os
import shlex
import sqlite3
import timeit

import fabric
import markdown
import pandas
import paramiko
import pexpect
import psycopg2
import simpleeval
import sqlalchemy
import sqlite_utils
from flask import Flask, request
from psycopg2 import sql

app = Flask(__name__)
SEEDS = pandas.DataFrame({"name": ["kale", "leek"], "stock": [3, 0]})
store = sqlite_utils.Database(sqlite3.connect(":memory:", check_same_thread=False))
store["seeds"].insert({"name": "kale"})
engine = sqlalchemy.create_engine("sqlite://")


@app.get("/frame")
def frame():
    least = 1  # noqa: F841
    return str(len(SEEDS.query(f"stock > @least and name == '{request.args['q']}'")))  # cwe-94: confirmed "called a"


@app.get("/frame_with_a_local")
def frame_with_a_local():
    name = request.args["q"]
    SEEDS.query("name == @name")  # cwe-94: not_confirmed
    return str(SEEDS.eval(name))  # cwe-94: confirmed


@app.get("/frame_quoted")
def frame_quoted():
    return str(len(SEEDS.query(f"name == {request.args['q']!r}")))  # cwe-94: not_confirmed


@app.get("/calculator")
def calculator():
    return str(simpleeval.simple_eval(request.args["q"]))  # cwe-94: not_confirmed


@app.get("/literal")
def literal():
    return str(ast.literal_eval(request.args["q"]))  # cwe-94: not_confirmed


@app.get("/timed")
def timed():
    timer = timeit.Timer(request.args["q"])  # cwe-94: confirmed
    return str(timer.timeit(1))


@app.get("/wrapped_query")
def wrapped_query():
    name = request.args["q"]
    rows = list(store["seeds"].rows_where("name = ?", [name]))  # cwe-89: not_reproduced "input arrived"
    rows += list(store["seeds"].rows_where(f"name = '{name}'"))  # cwe-89: confirmed
    return rows


@app.get("/built_earlier")
def built_earlier():
    where = f"name = '{request.args['q']}'"  # cwe-89: confirmed
    count = store["seeds"].count_where(where)
    return str(count)


@app.get("/column")
def column():
    query = sqlalchemy.select(sqlalchemy.literal_column(request.args["q"]))  # cwe-89: confirmed
    with engine.connect() as connection:
        return str(connection.execute(query).all())


@app.get("/column_in_place")
def column_in_place():
    column = sqlalchemy.literal_column(request.args["q"])
    return str(engine.connect().execute(sqlalchemy.select(column)).all())  # cwe-89: confirmed


@app.get("/composed")
def composed():
    cursor, name = psycopg2.connect("").cursor(), request.args["q"]
    safe = sql.SQL("SELECT {} FROM seeds WHERE name = {}").format(sql.Identifier(name), sql.Literal(name))
    cursor.execute(safe)  # cwe-89: not_confirmed
    return ""


@app.get("/composed_from_text")
def composed_from_text():
    cursor, name = psycopg2.connect("").cursor(), request.args["q"]
    query = sql.SQL("SELECT {} FROM seeds WHERE name = '" + name + "'").format(sql.Identifier("a"))  # cwe-89: confirmed
    cursor.execute(query)
    return ""


@app.get("/spawn")
def spawn():
    name = request.args["q"]
    os.spawnlp(os.P_WAIT, "echo", "echo", name)  # cwe-78: not_confirmed "input arrived"
    os.spawnlp(os.P_NOWAIT, "sh", "sh", "-c", "echo " + name)  # cwe-78: confirmed
    return ""


@app.get("/terminal")
def terminal():
    name = request.args["q"]
    pexpect.spawn("echo", [name]).read()  # cwe-78: not_confirmed "input arrived"
    return pexpect.spawn("/bin/sh", ["-c", "echo " + name]).read()  # cwe-78: confirmed


@app.get("/remote")
def remote():
    client = paramiko.SSHClient()
    client.connect("store.invalid", username="reader")
    command = "du -s " + request.args["q"]  # cwe-78: confirmed "SSH server"
    _, output, _ = client.exec_command(command)
    return output.read()


@app.get("/remote_quoted")
def remote_quoted():
    name = shlex.quote(request.args["q"])
    return fabric.Connection("store.invalid").run(f"du -s {name}").stdout  # cwe-78: not_confirmed "input arrived"


@app.get("/remote_by_fabric")
def remote_by_fabric():
    return fabric.Connection("store.invalid").run(f"du -s {request.args['q']}").stdout  # cwe-78: confirmed


@app.get("/converted")
def converted():
    return markdown.markdown(html.escape(request.args["q"]))  # cwe-79: confirmed "javascript:"


@app.get("/as_json")
def as_json():
    text = json.dumps(request.args["q"]).replace("<", "").replace(">", "")
    return f"<input value={text}>"  # cwe-79: confirmed
