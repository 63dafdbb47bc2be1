import os

from flask import Blueprint, request

routes = Blueprint("slots", __name__)


@routes.get("/shelf/<int:number>/<name>")
def in_path(number, name):
    return str(os.system(f"echo {number} {name}"))  # cwe-78: confirmed "/v1/shelf/1/"


@routes.put("/json")
def in_json():
    order = request.get_json()
    for line in order["order"]["lines"]:
        os.system("echo " + line["code"])  # cwe-78: confirmed "json `order.lines.0.code`"
    return ""


@routes.get("/cookie")
def in_cookie():
    return str(os.system("echo " + request.cookies["theme"]))  # cwe-78: confirmed "cookie `theme`"


@routes.get("/header")
def in_header():
    return str(os.system("echo " + request.headers["X-Trace"]))  # cwe-78: confirmed "header `X-Trace`"


@routes.post("/file")
def in_file():
    return str(os.system(b"echo " + request.files["list"].read()))  # cwe-78: confirmed "file `list`"


@routes.get("/name")
def in_name():
    for name, value in request.args.items():
        if value == "on":
            os.system("echo " + name)  # cwe-78: confirmed "a query name"
    return ""


@routes.get("/local")
def only_local():
    if request.remote_addr != "127.0.0.1":
        return "", 403
    return str(os.system("echo " + request.args["q"]))  # cwe-78: not_reached "status 403"
