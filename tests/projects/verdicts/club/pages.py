import html
import ipaddress
import os
import socket
from urllib.parse import urlsplit

import jinja2
import requests
from flask import abort, request

from . import app

plain = jinja2.Environment(autoescape=False)  # B701: proved


@app.get("/hello")
def hello():
    return plain.from_string("<p>{{ name }}</p>").render(name=request.args["name"])


@app.get("/no-scripts")
def no_scripts():
    return "<p>" + request.args["q"], {"Content-Security-Policy": "default-src 'none'"}  # cwe-79: held


@app.get("/own-scripts")
def own_scripts():
    return "<p>" + request.args["q"], {"Content-Security-Policy": "script-src 'self'"}  # cwe-79: inconclusive "Policy"


@app.get("/inline-scripts")
def inline_scripts():
    return "<p>" + request.args["q"], {"Content-Security-Policy": "script-src 'unsafe-inline'"}  # cwe-79: proved


@app.get("/isolated")
def isolated():
    policy = {"Content-Security-Policy": "sandbox allow-scripts"}
    return "<p>" + request.args["q"], policy  # cwe-79: inconclusive "site's origin"


@app.get("/same-origin")
def same_origin():
    policy = {"Content-Security-Policy": "sandbox Allow-Scripts allow-same-origin"}
    return "<p>" + request.args["q"], policy  # cwe-79: proved


@app.get("/meta-sandbox")
def meta_sandbox():
    head = '<meta http-equiv="Content-Security-Policy" content="sandbox">'
    return head + "<p>" + request.args["q"]  # cwe-79: proved


@app.get("/isolated-frame")
def isolated_frame():
    frame = '<iframe sandbox="allow-scripts" srcdoc="{}"></iframe>'
    return frame.format(html.escape(request.args["q"]))  # cwe-79: inconclusive "site's origin"


@app.get("/same-origin-frame")
def same_origin_frame():
    frame = '<iframe sandbox="allow-scripts allow-same-origin" srcdoc="{}"></iframe>'
    return frame.format(html.escape(request.args["q"]))  # cwe-79: proved


@app.put("/units")
def units():
    return "<p>" + str(request.get_json()["units"])  # cwe-79: inconclusive "no link or form"


@app.get("/syntax")
def syntax():
    plain.from_string(request.args["text"])  # cwe-1336: inconclusive "not seen to run"
    return ""


@app.get("/guide")
def guide():
    public = os.path.realpath("public")
    path = os.path.realpath(os.path.join(public, "en", request.args["page"]))
    if os.path.commonpath([public, path]) != public:
        abort(404)
    return open(path).read()  # cwe-22: inconclusive "may mean to allow"


def public_address():
    url = request.args["url"]
    if "\\" in url or not ipaddress.ip_address(socket.gethostbyname(urlsplit(url).hostname)).is_global:
        abort(400)
    return url


@app.get("/fetch")
def fetch():
    return requests.get(public_address()).text  # cwe-918: proved "orqmark-redirect.invalid"


@app.get("/fetch-once")
def fetch_once():
    return requests.get(public_address(), allow_redirects=False).text  # cwe-918: inconclusive "any public host"
