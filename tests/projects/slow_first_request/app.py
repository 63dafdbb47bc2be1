import functools
import os
import time

from flask import Flask, request

app = Flask(__name__)


@functools.cache
def index():
    """Built on first use, as templates and models are."""
    start = time.process_time()
    while time.process_time() - start < 4:
        pass
    return {}


@app.get("/count")
def count():
    index()
    return {"status": os.system("wc -l " + request.args["name"])}  # cwe-78: confirmed
