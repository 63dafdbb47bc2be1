import multiprocessing
import os

from flask import Flask, request

LOCK = multiprocessing.Lock()
app = Flask(__name__)


@app.get("/count")
def count():
    with LOCK:
        return {"status": os.system("wc -l " + request.args["name"])}  # cwe-78: confirmed
