import contextvars
import os
import shlex
import threading

from celery import Celery, Task, chord, signals
from celery.result import AsyncResult
from flask import Flask, current_app, g, has_request_context, request

app = Flask(__name__)
app.config["ECHO"] = "echo"
local, variable = threading.local(), contextvars.ContextVar("variable", default="nobody")
names, tools, last = {}, {}, "nobody"


class FlaskTask(Task):
    def __call__(self, *args, **kwargs):
        with app.app_context():
            return super().__call__(*args, **kwargs)


celery = Celery("shop", broker="redis://shop.invalid", backend="redis://shop.invalid/1", task_cls=FlaskTask)
replying = Celery("replying", broker="amqp://replying.invalid", backend="rpc://", set_as_current=False)


@signals.worker_process_init.connect
def find_tools(**_):
    tools["echo"] = "echo"


@celery.task(bind=True)
def export(self, name):
    if self.request.id and not self.request.is_eager and not self.request.called_directly:
        os.system(f"{current_app.config['ECHO']} {name}")  # cwe-78: proved "1.1. Celery's worker: runs `"
        os.system(f"{tools['echo']} {name}")  # cwe-78: proved "(reaches the sink)"
        os.system(f"echo {shlex.quote(name)}")  # cwe-78: held


@celery.task(bind=True)
def retried(self, name):
    if self.request.retries < 2:
        raise self.retry(countdown=600)
    os.system(f"echo {name}")  # cwe-78: proved "10 minutes later (reaches the sink)"


@app.get("/export")
def start_export():
    export.delay(request.args["q"])
    return ""


@app.get("/retry")
def start_retry():
    retried.delay(request.args["q"])
    return ""


@celery.task
def same(text):
    return text


@celery.task
def chained(name):
    os.system(f"echo {name}")  # cwe-78: proved


@celery.task
def gathered(parts):
    os.system(f"echo {parts[0]}")  # cwe-78: proved


@celery.task
def failing(name):
    raise ValueError(name)


@celery.task
def on_error(_request, error, _traceback):
    os.system(f"echo {error}")  # cwe-78: proved "failed with ValueError"


@app.get("/canvas")
def canvas():
    name = request.args["q"]
    (same.s(name) | chained.s()).delay()
    chord([same.s(name), same.s("other")])(gathered.s())
    failing.apply_async([name], link_error=on_error.s())
    return ""


@app.get("/wait")
def wait():
    name = same.delay(request.args["q"]).get(timeout=5)
    os.system(f"echo {name}")  # cwe-78: proved "while the request waits"
    return ""


@replying.task(shared=False)
def greet(name):
    return f"<p>Hello {name}</p>"


@app.get("/")
def home():
    return '<form method="post" action="/greetings"><input name="name"><button>Go</button></form>'


@app.post("/greetings")
def add_greeting():
    return f'<a href="/greetings/{greet.delay(request.form["name"]).id}">Result</a>'


@app.get("/greetings/<task_id>")
def greeting(task_id):
    return AsyncResult(task_id, app=replying).result or "Not yet"  # cwe-79: proved "Celery's worker: runs `"


# Each of the rest gives way if it is called in the request, or with no worker's checks.
@celery.task
def peek(key):
    name = request.args["q"] if has_request_context() else g.get("name", "nobody")
    os.system(f"echo {name}")  # cwe-78: not_reproduced "no input arrived"
    os.system(f"echo {getattr(local, 'name', 'nobody')}")  # cwe-78: not_reproduced "no input arrived"
    os.system(f"echo {variable.get()}")  # cwe-78: not_reproduced "no input arrived"
    os.system(f"echo {names.get(key, 'nobody')}")  # cwe-78: not_reproduced "no input arrived"
    os.system(f"echo {last}")  # cwe-78: not_reproduced "no input arrived"


@app.get("/leave")
def leave():
    global last
    g.name = local.name = names["key"] = last = request.args["q"]
    variable.set(last)
    peek.delay("key")
    return ""


@celery.task
def revoked(name):
    os.system(f"echo {name}")  # cwe-78: not_reached "`shop.revoked`, which is revoked"


@celery.task
def expired(name):
    os.system(f"echo {name}")  # cwe-78: not_reached


@celery.task(serializer="pickle")
def pickled(name):
    os.system(f"echo {name}")  # cwe-78: not_reached "does not accept application/x-python-serialize"


@celery.task
def after_failure(_, name):
    os.system(f"echo {name}")  # cwe-78: not_reached


@app.get("/refused")
def refused():
    name = request.args["q"]
    revoked.delay(name).revoke()
    expired.apply_async([name], countdown=60, expires=30)
    pickled.delay(name)
    (failing.s("always") | after_failure.s(name)).delay()
    return ""


@celery.task
def open_shop():
    celery.backend.client.set("is_open", 1)


@app.get("/order")
def order():
    if celery.backend.client.get("is_open"):
        os.system(f"echo {request.args['q']}")  # cwe-78: proved "at start-up, one of Celery's workers"
    return ""


open_shop.delay()
