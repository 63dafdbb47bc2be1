"""Accounts are shut until a mailed link is followed, and only the operator's link makes one an editor."""

import os
import secrets
import shlex
import sqlite3
import threading

from flask import Flask, abort, redirect, request, session, url_for
from flask_mail import Mail, Message
from itsdangerous import BadData, URLSafeTimedSerializer

app = Flask(__name__)
app.secret_key = secrets.token_hex()
app.config.update(MAIL_SERVER="smtp.invalid", MAIL_PORT=2587, MAIL_USE_TLS=True, MAIL_USERNAME="a", MAIL_PASSWORD="b")
mail = Mail(app)


def sql(statement, *values):
    with sqlite3.connect("club.sqlite3") as connection:
        return connection.execute(statement, values).fetchall()


sql("CREATE TABLE IF NOT EXISTS members (email PRIMARY KEY, phrase, stage)")


def send_link(to, view, email):
    link = url_for(view, token=URLSafeTimedSerializer(app.secret_key, view).dumps(email), _external=True)
    body = f"Not you? {url_for('unsubscribe', email=email, _external=True)}\nOtherwise open {link}."
    message = Message("Your club", [to], body, sender="club@mail.invalid")

    def send():
        with app.app_context():
            mail.send(message)

    threading.Thread(target=send).start()


def signed(token):
    try:
        return URLSafeTimedSerializer(app.secret_key, request.endpoint).loads(token)
    except BadData:
        abort(404)


def form(*names):
    return f"<form method=post>{''.join(f'<input name={name} type={name}>' for name in names)}</form>"


def require(*stages):
    if sql("SELECT stage FROM members WHERE email = ?", session.get("email")) not in [[(one,)] for one in stages]:
        abort(403)


@app.get("/")
def front():
    return '<a href="/register">Join</a> <a href="/login">Sign in</a> <a href="/forgot">Forgot?</a>'


@app.route("/register", methods=["GET", "POST"])
def register():
    if request.method == "GET":
        return form("email", "password")
    email = request.form["email"]
    sql("INSERT INTO members VALUES (?, ?, 'new')", email, request.form["password"])
    send_link(email, "confirm", email)
    send_link("operator@mail.invalid", "approve", email)
    return redirect("/login")


@app.get("/unsubscribe")
def unsubscribe():
    sql("DELETE FROM members WHERE email = ? AND stage = 'new'", request.args.get("email"))
    return "Gone"


@app.get("/confirm/<token>")
def confirm(token):
    sql("UPDATE members SET stage = 'member' WHERE email = ? AND stage = 'new'", signed(token))
    return redirect("/login")


@app.get("/confirm-editor/<token>")
def approve(token):
    sql("UPDATE members SET stage = 'editor' WHERE email = ?", signed(token))
    os.system("echo " + request.args.get("remark", ""))  # cwe-78: not_reached
    return redirect("/login")


@app.route("/login", methods=["GET", "POST"])
def login():
    given = request.form.get("email"), request.form.get("password")
    if not sql("SELECT 1 FROM members WHERE email = ? AND phrase = ? AND stage != 'new'", *given):
        return form("email", "password")
    session["email"] = given[0]
    return redirect("/")


@app.get("/search")
def search():
    require("member", "editor")
    os.system("echo " + request.args["q"])  # cwe-78: confirmed "the outsider reads the mail"
    os.system("echo " + shlex.quote(request.args["q"]))  # cwe-78: not_reproduced
    return "Done"


@app.get("/publish")
def publish():
    require("editor")
    os.system("echo " + request.args["q"])  # cwe-78: not_reached
    return "Done"


@app.route("/forgot", methods=["GET", "POST"])
def forgot():
    for (email,) in sql("SELECT email FROM members WHERE email = ?", request.form.get("email")):
        send_link(email, "recover", email)
    return form("email")


@app.route("/recover/<token>", methods=["GET", "POST"])
def recover(token):
    signed(token)
    if request.method == "POST":
        os.system("echo " + request.form["hint"])  # cwe-78: confirmed "has an ordinary account"
    return form("hint")


@app.route("/operator/forgot", methods=["GET", "POST"])
def operator_forgot():
    """Anybody can ask for it, and it goes to the operator."""
    if request.method == "POST":
        send_link("operator@mail.invalid", "operator_recover", request.form["email"])
    return form("email")


@app.get("/operator/recover/<token>")
def operator_recover(token):
    signed(token)
    os.system("echo " + request.args.get("hint", ""))  # cwe-78: not_reached
    return "Done"
