import os
import sqlite3

from flask import Flask, abort, request

UPLOADS = "/tmp/shop-uploads"
CONFIGURATIONS = {"default": {}}


def build(configuration):
    app = Flask(__name__)
    app.config.update(CONFIGURATIONS[configuration])
    os.makedirs(UPLOADS, exist_ok=True)

    @app.put("/upload")
    def upload():
        with open(f"{UPLOADS}/{request.args['name']}", "w") as file:  # cwe-22: confirmed "system folders"
            return str(file.write("x"))

    @app.get("/download")
    def download():
        path = os.path.realpath(os.path.join(UPLOADS, request.args["name"]))
        if not path.startswith("/tmp/shop-uploads/"):
            abort(403)
        return open(path).read()  # cwe-22: not_reproduced "input arrived"

    @app.post("/order")
    def order():
        body = request.get_json()
        if not isinstance(body, dict) or not body:
            abort(400)
        db = sqlite3.connect("shop.db")
        db.execute("SELECT id FROM orders")
        db.execute(f"SELECT id FROM orders WHERE note = '{body['note']}'")  # cwe-89: confirmed "schema.sql"
        return ""

    @app.post("/feedback")
    def feedback():
        fields = request.form if request.form else None
        return str(fields and os.system("echo " + fields[str.lower("TEXT")]))  # cwe-78: confirmed

    return app
