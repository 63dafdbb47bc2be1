import hashlib
import random
import secrets

from flask import Blueprint, make_response, request, session

routes = Blueprint("settings", __name__)
CHOSEN = "sha256"


@routes.get("/hashes")
def hashes():
    hashlib.md5(b"x")  # B324: confirmed "observed"
    hashlib.new("SHA1")  # cwe-328: confirmed "SHA1 really ran"
    hashlib.new(CHOSEN)  # cwe-328: not_reproduced
    hashlib.md5(b"x", usedforsecurity=False)  # cwe-328: not_reproduced
    if CHOSEN == "md5":
        hashlib.md5(b"x")  # cwe-328: not_reached
    return ""


@routes.get("/chance")
def chance():
    random.randint(0, 9)  # B311: confirmed
    random.SystemRandom().randint(0, 9)  # B311: not_reproduced
    return secrets.token_hex()  # cwe-330: not_reproduced


@routes.get("/cookies")
def cookies():
    response = make_response()
    response.set_cookie("a", "1", httponly=True)  # cwe-614: confirmed  # cwe-1004: not_reproduced
    response.set_cookie("b", "1", secure=request.is_secure)  # cwe-614: not_reproduced  # cwe-1004: confirmed
    response.set_cookie("c", "", max_age=0)  # cwe-614: not_reproduced
    return response


@routes.get("/remember")
def remember():
    language = request.args["language"]
    session["raw"] = language  # cwe-501: confirmed
    session["known"] = language if language in ("en", "fr") else "en"  # cwe-501: not_reproduced
    return ""
