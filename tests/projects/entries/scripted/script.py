import os
import threading
import time

from flask import Flask, request

app = Flask(__name__)
threading.Thread(target=time.sleep, args=(600,), daemon=True).start()


@app.get("/")
def index():
    return str(os.system("echo " + request.args["q"]))  # cwe-78: confirmed


app.run()
