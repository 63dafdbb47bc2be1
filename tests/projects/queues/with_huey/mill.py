import os
import shlex

from flask import Flask, request
from huey import CancelExecution, RedisHuey, SqliteHuey

app = Flask(__name__)
huey, in_file = RedisHuey("mill", host="mill.invalid"), SqliteHuey("mill", filename="mill.db")
tools = {}


@huey.on_startup()
def find_tools():
    tools["echo"] = "echo"


@huey.task()
def export(name):
    os.system(f"{tools['echo']} {name}")  # cwe-78: proved "1.1. huey's worker: runs `export` (reaches the sink)"
    os.system(f"echo {shlex.quote(name)}")  # cwe-78: held


@huey.task()
def same(text):
    return text


@huey.task()
def piped(name):
    os.system(f"echo {name}")  # cwe-78: proved


@in_file.task(retries=1, retry_delay=30, context=True)
def retried(name, task):
    if task.retries:
        raise ConnectionError
    os.system(f"echo {name}")  # cwe-78: proved "30 seconds later (reaches the sink)"


@in_file.task()
def greet(name):
    return f"<p>Hello {name}</p>"


@app.get("/export")
def start_export():
    export(request.args["q"])
    return ""


@app.get("/later")
def later():
    huey.enqueue(same.s(request.args["q"]).then(piped))
    retried.schedule((request.args["q"],), delay=3600)
    return ""


@app.get("/wait")
def wait():
    name = same(request.args["q"]).get(blocking=True, timeout=5)
    os.system(f"echo {name}")  # cwe-78: proved "while the request waits"
    return ""


@app.get("/")
def home():
    return '<form method="post" action="/greetings"><input name="name"><button>Go</button></form>'


@app.post("/greetings")
def add_greeting():
    return f'<a href="/greetings/{greet(request.form["name"]).id}">Result</a>'


@app.get("/greetings/<task_id>")
def greeting(task_id):
    return in_file.result(task_id, preserve=True) or "Not yet"  # cwe-79: proved "huey's worker: runs `greet`"


# Each of the rest gives way if its function is simply called.
@huey.pre_execute()
def check(task):
    if task.name == "checked" and not task.args[0].isalnum():
        raise CancelExecution


@huey.task()
def checked(name):
    os.system(f"echo {name}")  # cwe-78: held


@huey.task()
def revoked(name):
    os.system(f"echo {name}")  # cwe-78: not_reached


@huey.task(expires=30)
def expired(name):
    os.system(f"echo {name}")  # cwe-78: not_reached


@app.get("/refused")
def refused():
    name = request.args["q"]
    checked(name)
    revoked(name).revoke()
    expired.schedule((name,), delay=60)
    return ""
