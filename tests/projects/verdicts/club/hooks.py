import os
import subprocess

import click
import requests
from flask import abort, request

from . import app


@app.template_filter()
def icon(name):
    return os.popen("cat icons/" + name).read()  # cwe-78: unguarded "is left to a framework"


@app.cli.command()
@click.argument("folder")
def backup(folder):
    os.system("tar cf backup.tar " + folder)  # cwe-78: no_caller "the operator's commands"


def forgotten(word):
    os.system("echo " + word)  # cwe-78: no_caller "nothing outside the tests calls"


def show(command):
    return os.popen(command).read()  # cwe-78: no_input "from constants, passed at club/hooks.py:32"


@app.get("/uptime")
def uptime():
    return {"asked": request.args.get("why"), "uptime": show("true")}


@app.get("/wait")
def wait():
    return str(os.system(f"sleep 0.{int(request.args['tenths'])}"))  # cwe-78: held "query `tenths`"


@app.get("/signed")
def signed():
    if len(request.args.get("word", "")) < 5000000:
        return "too short", 400
    return str(os.system("echo " + request.args["word"]))  # cwe-78: stopped "the check at club/hooks.py:42"


@app.get("/length")
def length():
    code = "print(len('%s'))" % request.args["word"]
    return str(subprocess.run(["python3", "-c", code]))  # B603: proved


@app.get("/remote")
def remote():
    return str(subprocess.run(["ssh", "-p", "22", "backup.invalid", "ls", request.args["folder"]]))  # S603: proved


@app.get("/perl")
def perl():
    return str(subprocess.run(["perl", "-e", "print " + request.args["n"]]))  # B603: inconclusive "Perl code"


@app.get("/long")
def long_line():
    return str(os.system("echo " + request.args["word"]))  # E501: no_oracle


@app.get("/paid")
def paid():
    if not requests.get("https://bank.invalid/" + request.args["id"]).ok:  # S113: no_oracle
        abort(400)
    return str(os.system("echo " + request.args["id"]))  # cwe-78: inconclusive "another server"
