import os
import time
from datetime import timedelta

import depot_jobs
from flask import Flask, request
from flask_rq import RQ
from redis import Redis
from rq import Callback, Queue, Retry
from rq.job import Job

app = Flask(__name__)
app.config["ECHO"] = "echo"
extension = RQ(app)
redis = Redis("depot.invalid")
queue = Queue("depot", connection=redis)


@app.get("/export")
def export():
    queue.enqueue("depot_jobs.export", request.args["q"])
    return ""


@app.get("/depend")
def depend():
    first = queue.enqueue(depot_jobs.same, request.args["q"], on_success=Callback(depot_jobs.on_success))
    queue.enqueue(depot_jobs.dependent, depends_on=first)
    return ""


@app.get("/retry")
def retry():
    queue.enqueue(depot_jobs.retried, request.args["q"], retry=Retry(1, interval=300))
    return ""


@app.get("/extension")
def by_extension():
    extension.queue.enqueue(depot_jobs.in_flask, request.args["q"])
    return ""


@app.get("/wait")
def wait():
    job = queue.enqueue(depot_jobs.same, request.args["q"])
    while not job.is_finished:
        time.sleep(0.1)
    os.system(f"echo {job.return_value()}")  # cwe-78: proved "while the request waits"
    return ""


@app.get("/")
def home():
    return '<form method="post" action="/greetings"><input name="name"><button>Go</button></form>'


@app.post("/greetings")
def add_greeting():
    return f'<a href="/greetings/{queue.enqueue(depot_jobs.greet, request.form["name"]).id}">Result</a>'


@app.get("/greetings/<job_id>")
def greeting(job_id):
    return Job.fetch(job_id, connection=redis).return_value() or "Not yet"  # cwe-79: proved "RQ's worker: runs `"


@app.get("/refused")
def refused():
    name = request.args["q"]
    queue.enqueue(depot_jobs.cancelled, name).cancel()
    queue.enqueue_in(timedelta(hours=1), depot_jobs.cancelled, name).cancel()
    queue.enqueue(depot_jobs.after_failure, name, depends_on=queue.enqueue(depot_jobs.failing))
    with redis.pipeline() as never_executed:
        queue.enqueue(depot_jobs.never_sent, name, pipeline=never_executed)
    return ""
