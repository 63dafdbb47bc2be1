import os
import shlex

from flask import current_app
from rq import get_current_job

attempts_key = "attempts"


def export(name):
    if get_current_job().get_status() == "started":
        os.system(f"echo {name}")  # cwe-78: proved "1.1. RQ's worker: runs `"
        os.system(f"echo {shlex.quote(name)}")  # cwe-78: held


def same(text):
    return text


def dependent():
    os.system(f"echo {get_current_job().dependency.return_value()}")  # cwe-78: proved


def on_success(_job, _connection, result):
    os.system(f"echo {result}")  # cwe-78: proved


def retried(name):
    if get_current_job().connection.incr(attempts_key) < 2:
        raise ConnectionError
    os.system(f"echo {name}")  # cwe-78: proved "5 minutes later"


def in_flask(name):
    os.system(f"{current_app.config['ECHO']} {name}")  # cwe-78: proved


def greet(name):
    return f"<p>Hello {name}</p>"


def failing():
    raise ValueError


# Each of the rest gives way if it is run as soon as it is queued.
def cancelled(name):
    os.system(f"echo {name}")  # cwe-78: not_reached


def after_failure(name):
    os.system(f"echo {name}")  # cwe-78: not_reached


def never_sent(name):
    os.system(f"echo {name}")  # cwe-78: not_reached
