import os

from flask import request


class Wrapped:
    def __init__(self, inner):
        self.inner = inner

    def field(self, name):
        return self.inner.form.get(name)


def register(app):
    @app.route("/nested", methods=["GET", "POST"])
    def nested():
        if request.method == "POST":
            os.system("echo " + Wrapped(request).field("to" + "pic"))  # cwe-78: confirmed "form `topic`"
        return ""

    @app.errorhandler(404)
    def not_found(error):
        return f"<p>No {request.path} here</p>", 404  # cwe-79: confirmed
