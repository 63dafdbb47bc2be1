"""Only the first account has rights. No page leads to the request that makes it, which then does nothing more."""

import sqlite3
import subprocess

from flask import Flask, abort, request, session

app = Flask(__name__)
app.secret_key = "for the tests"
database = sqlite3.connect(":memory:", check_same_thread=False)
database.execute("CREATE TABLE users (id INTEGER PRIMARY KEY, username TEXT, password TEXT, tier INTEGER DEFAULT 0)")


@app.get("/")
def home():
    return "console"


@app.post("/api/initialize")
def initialize():
    account = request.json["username"], request.json["password"]
    if not database.execute("SELECT 1 FROM users").fetchone():
        with database:
            database.execute("INSERT INTO users (username, password, tier) VALUES (?, ?, 10)", account)
    return {"is_ready": True}


@app.post("/api/login")
def login():
    account = request.json["username"], request.json["password"]
    found = database.execute("SELECT tier FROM users WHERE username = ? AND password = ?", account).fetchone()
    (session["tier"],) = found or abort(401)
    return {"is_signed_in": True}


@app.get("/api/ping")
def ping():
    if session.get("tier") != 10:
        abort(403 if "tier" in session else 401)
    subprocess.run(f"echo {request.args['host']}", shell=True)  # cwe-78: proved "founder"
    return {}
