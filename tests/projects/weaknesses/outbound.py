import http.client
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

import aiohttp
import httpx
import requests
from flask import Blueprint, abort, request
from requests import get as fetch

routes = Blueprint("outbound", __name__)


@routes.get("/aliased")
def aliased():
    q = request.args.get("q", "")
    return fetch(q).text  # cwe-918: confirmed "connected to orqmark.invalid"


@routes.get("/after_the_host")
def after_the_host():
    q = request.args.get("q", "")
    requests.Session().post("https://api.shop.invalid" + q)  # cwe-918: confirmed
    return ""


@routes.get("/by_request_object")
def by_request_object():
    q = request.args.get("q", "")
    wanted = Request(q)  # cwe-918: confirmed
    urlopen(wanted).close()
    return ""


@routes.get("/by_scheme")
def by_scheme():
    q = request.args.get("q", "")
    if urlsplit(q).hostname:
        abort(400)
    urlopen(q).close()  # cwe-918: confirmed "file:"
    return ""


@routes.get("/by_connection")
def by_connection():
    q = request.args.get("q", "")
    connection = http.client.HTTPConnection(q)  # cwe-918: confirmed
    connection.request("GET", "/")
    return ""


@routes.get("/by_httpx")
async def by_httpx():
    q = request.args.get("q", "")
    async with httpx.AsyncClient(verify=False) as client:
        await client.get(q)  # cwe-918: confirmed
    return ""


@routes.get("/by_aiohttp")
async def by_aiohttp():
    q = request.args.get("q", "")
    async with aiohttp.ClientSession() as session, session.get(q) as reply:  # cwe-918: confirmed
        return await reply.text()


@routes.get("/in_the_path")
def in_the_path():
    q = request.args.get("q", "")
    return requests.get("https://api.shop.invalid/items/" + q).text  # cwe-918: not_reproduced "input arrived"


@routes.get("/as_a_subdomain")
def as_a_subdomain():
    q = request.args.get("q", "")
    requests.get(f"http://{quote(q, safe='')}.shop.invalid/")  # cwe-918: not_reproduced
    return ""


@routes.get("/after_another_request")
def after_another_request():
    q = request.args.get("q", "")
    requests.get("http://status.shop.invalid/").json()  # cwe-918: no_input
    requests.get(q)  # cwe-918: confirmed "outbound HTTP requests are answered"
    return ""


@routes.get("/without_timeout")
def without_timeout():
    q = request.args.get("q", "")
    requests.get(q)  # B113: blocked "no oracle"
    return ""


@routes.get("/only_addresses")
def only_addresses():
    q = request.args.get("q", "")
    return urlopen(q).read() if "://" in q else ""  # cwe-918: confirmed
