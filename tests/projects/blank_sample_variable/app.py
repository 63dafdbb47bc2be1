import json
import os

from flask import Flask, request

OPTIONS = json.loads(os.getenv("SHOP_OPTIONS") or "{}")
app = Flask(__name__)


@app.get("/" + os.getenv("SHOP_PREFIX", "") + "count")
def count():
    return {"status": os.system("wc -l " + request.args["name"])}  # cwe-78: confirmed
