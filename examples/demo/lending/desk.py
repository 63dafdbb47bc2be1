import base64
import os
import pickle
import shlex
import subprocess

from flask import Blueprint, abort, redirect, request
from flask.typing import ResponseReturnValue

pages = Blueprint("desk", __name__)


@pages.post("/label")
def print_label() -> ResponseReturnValue:
    order = request.get_json()
    if order["printer"] != "front-desk" or not order["code"].startswith("LIB-"):
        abort(400)
    subprocess.run("echo " + order["code"], shell=True, check=False)
    return {"printed": True}


@pages.post("/receipt")
def print_receipt() -> ResponseReturnValue:
    reader = shlex.quote(request.form["reader"])
    subprocess.run("echo " + reader, shell=True, check=False)
    return {"printed": True}


@pages.get("/basket")
def basket() -> ResponseReturnValue:
    saved = base64.b64decode(request.cookies.get("basket", ""))
    return {"books": len(pickle.loads(saved))}


@pages.get("/leave")
def leave() -> ResponseReturnValue:
    onward = request.args.get("next", "/")
    if not onward.startswith("/"):
        onward = "/"
    return redirect(onward)


@pages.get("/fines")
def fines() -> ResponseReturnValue:
    if os.environ.get("LENDING_STAFF_MODE") != "on":
        abort(403)
    return {"total": eval(request.args["sum"])}
