"""A queued task mails a code, which somebody who is signed in types into a form."""

import os
import secrets
import smtplib
import sqlite3

from celery import Celery
from flask import Flask, redirect, request, session

app = Flask(__name__)
app.secret_key = secrets.token_hex()
queue = Celery(broker="amqp://broker.invalid")
ENTRANCE = "<form method=post><input name=email type=email><input name=password type=password></form>"


def sql(statement, *values):
    with sqlite3.connect("lobby.sqlite3") as connection:
        return connection.execute(statement, values).fetchall()


sql("CREATE TABLE IF NOT EXISTS guests (email PRIMARY KEY, phrase, code)")


@queue.task
def send_code(to, code):
    with smtplib.SMTP("localhost") as client:
        client.sendmail("lobby@mail.invalid", [to], f"Subject: Welcome\n\nYour code is {code}.\nThe Lobby, since 1998")


@app.before_request
def guard():
    if request.endpoint not in ("signup", "login") and "email" not in session:
        return redirect("/login")
    if request.endpoint == "rooms" and sql("SELECT code FROM guests WHERE email = ?", session["email"]) != [(None,)]:
        return redirect("/verify")
    return None


@app.route("/signup", methods=["GET", "POST"])
def signup():
    if request.method == "GET":
        return ENTRANCE
    code = f"{secrets.randbelow(10**6):06}"
    sql("INSERT INTO guests VALUES (?, ?, ?)", request.form["email"], request.form["password"], code)
    send_code.delay(request.form["email"], code)
    return redirect("/login")


@app.route("/login", methods=["GET", "POST"])
def login():
    given = request.form.get("email"), request.form.get("password")
    if not sql("SELECT 1 FROM guests WHERE email = ? AND phrase = ?", *given):
        return ENTRANCE
    session["email"] = given[0]
    return redirect("/rooms")


@app.route("/verify", methods=["GET", "POST"])
def verify():
    sql("UPDATE guests SET code = NULL WHERE email = ? AND code = ?", session["email"], request.form.get("code"))
    return "<form method=post><input name=code></form>" if request.method == "GET" else redirect("/rooms")


@app.get("/rooms")
def rooms():
    os.system("echo " + request.args.get("floor", ""))  # cwe-78: confirmed "the outsider reads the mail"
    return "Rooms"
