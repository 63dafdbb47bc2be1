"""It connects to PostgreSQL only within a request, and a command before the server writes to Redis."""

import contextlib
import ipaddress
import os
import socket

import psycopg2
import redis
import urllib3
from flask import Flask, request

app = Flask(__name__)
cache = redis.Redis("cache.invalid")


@contextlib.contextmanager
def transaction():
    with contextlib.closing(psycopg2.connect("host=db.invalid user=clerk dbname=stock")) as connection, connection:
        yield connection.cursor()


@app.post("/buy")
def buy():
    with transaction() as cursor:
        cursor.execute("SELECT left_over FROM stock")
        if cursor.fetchone()[0] <= 0:  # cwe-362: confirmed
            return "gone", 409
        cursor.execute("UPDATE stock SET left_over = left_over - 1")
    return "sold"


@app.post("/reserve")
def reserve():
    with transaction() as cursor:
        cursor.execute("SELECT left_over FROM stock FOR UPDATE")
        if cursor.fetchone()[0] <= 0:  # cwe-362: not_confirmed
            return "gone", 409
        cursor.execute("UPDATE stock SET left_over = left_over - 1")
    return "sold"


@app.get("/export")
def export():
    if cache.get("exports-are-off"):
        return "off", 403
    os.system(f"export-to {request.args['name']}")  # cwe-78: not_reached
    return "done"


@app.get("/fetch")
def fetch():
    url = urllib3.util.parse_url(request.args["url"])
    if not all(ipaddress.ip_address(one).is_global for one in socket.gethostbyname_ex(url.host)[2]):
        return "internal", 400
    return urllib3.request("GET", url.url, redirect=False).data  # cwe-918: not_confirmed


if __name__ == "__main__":
    app.run()
