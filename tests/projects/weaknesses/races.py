import hashlib
import hmac
import os
import threading

from flask import Blueprint, abort, request

routes = Blueprint("races", __name__)
vouchers = {"loose": 2, "locked": 2}
lock = threading.Lock()
API_KEY = "only-for-this-test"


@routes.post("/redeem")
def redeem():
    if vouchers["loose"] <= 0:  # cwe-362: confirmed "lets 2 through, and 3 succeeded"
        abort(409)
    vouchers["loose"] -= 1
    return "redeemed"


@routes.post("/redeem_with_lock")
def redeem_with_lock():
    with lock:
        if vouchers["locked"] <= 0:  # cwe-362: not_reproduced
            abort(409)
        vouchers["locked"] -= 1
    return "redeemed"


@routes.get("/checked_then_opened")
def checked_then_opened():
    if os.path.islink("data/hello.txt"):  # cwe-367: confirmed "was followed"
        abort(403)
    return open("data/hello.txt").read()


@routes.get("/opened_without_following")
def opened_without_following():
    if os.path.islink("data/hello.txt"):  # cwe-367: not_reproduced
        abort(403)
    with open(os.open("data/hello.txt", os.O_RDONLY | os.O_NOFOLLOW)) as file:
        return file.read()


@routes.get("/keys")
def keys():
    key = request.headers.get("X-Key", "")
    plain = key == API_KEY  # cwe-208: confirmed "no time was measured"
    careful = hmac.compare_digest(key.encode(), API_KEY.encode())  # cwe-208: not_reproduced
    digest = hashlib.sha256(key.encode()).digest()
    hashed = digest == hashlib.sha256(API_KEY.encode()).digest()  # cwe-208: not_reproduced
    return str(plain and careful and hashed)
