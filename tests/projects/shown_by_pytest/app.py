"""No page or description says which messages the exchange takes. Only its tests do."""

import subprocess

from flask import Flask, abort, request

app = Flask(__name__)


class Message:
    revision = 1

    @classmethod
    def label(cls):
        return f"{cls.__name__[::-1].lower()}.r{cls.revision * 7}"


class Trace(Message):
    revision = 3

    def handle(self, options):
        return subprocess.getoutput("echo tracing " + options["peer"]["host"])  # cwe-78: proved


class Ping(Message):
    def handle(self, options):
        return subprocess.check_output(["echo", "--", options["peer"]["host"]])  # cwe-78: not_reproduced


@app.get("/")
def index():
    return "exchange"


@app.post("/exchange")
def exchange():
    kinds = {kind.label(): kind for kind in Message.__subclasses__()}
    kind = kinds.get(request.headers.get("X-Message")) or abort(400)
    return kind().handle(request.get_json()["options"])
