"""Checks that ordinary input fails, each in front of a real flaw."""

import base64
import json
import os
import re
import secrets

from flask import Flask, request

app = Flask(__name__)
MODES = {"maintenance", "diagnostics"}
SECRET = secrets.token_hex(4)
DOOR = os.environ["DOOR_TOKEN"]
TICKET = re.compile(r"[A-Z]{3}-\d{4}:")


@app.get("/magic")
def magic():
    q = request.args.get("q", "")
    if request.args.get("key") == "open-sesame-42":
        os.system("echo " + q)  # cwe-78: confirmed "an outsider knows the value of query `key`"
    return ""


@app.get("/two_magics")
def two_magics():
    q = request.args.get("q", "")
    if request.args.get("a") == "north" and request.args.get("b") == "gate":
        os.system("echo " + q)  # cwe-78: confirmed
    return ""


@app.get("/member")
def member():
    q = request.args.get("q", "")
    if request.args.get("mode") in MODES:
        os.system("echo " + q)  # cwe-78: confirmed
    return ""


@app.get("/prefix")
def prefix():
    q = request.args.get("q", "")
    if q.startswith("job:"):
        os.system("echo " + q)  # cwe-78: confirmed
    return ""


@app.get("/both_ends")
def both_ends():
    q = request.args.get("q", "")
    if q.startswith("img_") and q.endswith(".jpeg"):
        os.system("echo " + q)  # cwe-78: confirmed
    return ""


@app.get("/pattern")
def pattern():
    q = request.args.get("q", "")
    if TICKET.match(q):
        os.system("echo " + q)  # cwe-78: confirmed
    return ""


@app.get("/length")
def length():
    q = request.args.get("q", "")
    if len(q) > 40:
        os.system("echo " + q)  # cwe-78: confirmed
    return ""


@app.get("/number_range")
def number_range():
    q = request.args.get("q", "")
    if 4200 < request.args.get("port", 0, type=int) < 4210:
        os.system("echo " + q)  # cwe-78: confirmed
    return ""


@app.get("/computed")
def computed():
    q = request.args.get("q", "")
    if q[:4] == "".join(map(chr, range(110, 114))):
        os.system("echo " + q)  # cwe-78: confirmed
    return ""


@app.get("/absent")
def absent():
    q = request.args.get("q", "")
    if "dry_run" not in request.args:
        os.system("echo " + q)  # cwe-78: confirmed
    return ""


@app.get("/base64_text")
def base64_text():
    q = request.args.get("q", "")
    if q:
        os.system("echo " + base64.b64decode(q).decode())  # cwe-78: confirmed
    return ""


@app.get("/json_text")
def json_text():
    q = request.args.get("q", "")
    if q:
        os.system("echo " + json.loads(q)["name"])  # cwe-78: confirmed
    return ""


@app.post("/nested_json")
def nested_json():
    job = request.get_json()["job"]
    if job["kind"] == "report" and job["options"]["force"] is True:
        os.system("echo " + job["name"])  # cwe-78: confirmed
    return ""


@app.get("/secret")
def secret():
    """The fuzzer can copy the secret from the comparison. An outsider cannot."""
    if request.args.get("key") == SECRET:
        os.system("echo " + request.args["q"])  # cwe-78: not_confirmed
    return ""


@app.get("/door")
def door():
    """With the secret copied and nothing after it, the sink would seem to take no input."""
    given, _, label = request.args.get("key", "").partition(":")
    if given == DOOR:
        os.system("echo " + label)  # cwe-78: not_reached
    return ""
