import os
import queue
import shlex
import threading
from concurrent.futures import ThreadPoolExecutor

import dramatiq
import redis
import rq
from celery import Celery
from dramatiq.brokers.redis import RedisBroker
from flask import Flask, request
from huey import RedisHuey

app = Flask(__name__)
celery = Celery("app", broker="amqp://broker.invalid")
huey = RedisHuey("app")
dramatiq.set_broker(RedisBroker())
pool, items = ThreadPoolExecutor(1), queue.Queue()


def pooled(name):
    os.system(f"echo {name}")  # cwe-78: confirmed


def consume():
    while True:
        name = items.get()
        os.system(f"echo {name}")  # cwe-78: confirmed


@celery.task
def delayed(name):
    os.system(f"echo {name}")  # cwe-78: confirmed "Celery's workers"
    os.system(f"echo {shlex.quote(name)}")  # cwe-78: not_confirmed


@celery.task(name="reports.named")
def named(name):
    os.system(f"echo {name}")  # cwe-78: confirmed


@celery.task(name="reports.checked")
def checked(name):
    os.system(f"echo {name}")  # cwe-78: not_confirmed


def in_rq(name):
    os.system(f"echo {name}")  # cwe-78: confirmed "RQ's workers"


@huey.task()
def in_huey(name):
    os.system(f"echo {name}")  # cwe-78: confirmed "huey's workers"


@dramatiq.actor
def in_dramatiq(name):
    os.system(f"echo {name}")  # cwe-78: confirmed "Dramatiq's workers"


@app.get("/threads")
def threads():
    pool.submit(pooled, request.args["q"])
    items.put(request.args["q"])
    return ""


@app.get("/celery")
def by_celery():
    return delayed.delay(request.args["q"]).id


@app.get("/by_name")
def by_name():
    celery.send_task("reports.named", kwargs={"name": request.args["q"]})
    if request.args["q"].isalnum():
        celery.send_task("reports.checked", [request.args["q"]])
    return ""


@app.get("/others")
def others():
    rq.Queue(connection=redis.Redis()).enqueue(in_rq, request.args["q"])
    in_huey(request.args["q"])
    in_dramatiq.send(request.args["q"])
    return ""


threading.Thread(target=consume, daemon=True).start()
