import os  # B404: blocked "flags an import"
import sys

from flask import Blueprint, abort, request
from flask.views import MethodView

admin = Blueprint("admin", __name__)
COMMANDS = {}


def unwrapped(view):
    def wrapper():
        return view()

    return wrapper


def command(function):
    COMMANDS[function.__name__] = function
    return function


class Report(MethodView):
    def post(self):
        return str(os.system("echo " + request.form["title"]))  # cwe-78: confirmed "POST /admin/report"


@unwrapped
def exported():
    return str(os.system("echo " + request.form["name"]))  # cwe-78: confirmed "POST /admin/export"


def announce(word):
    os.system("echo " + word)  # cwe-78: not_reproduced


@command
def restart(word):
    os.system("echo " + word)  # cwe-78: not_reproduced


def do_stop(word):
    os.system("echo " + word)  # cwe-78: not_reproduced


@admin.get("/checked")
def checked():
    """Each of the functions above is safe only because of this check."""
    word = request.args["word"]
    if not word.isalnum():
        abort(400)
    announce(word)
    COMMANDS["restart"](word)
    getattr(sys.modules[__name__], "do_" + "stop")(word)
    return ""
