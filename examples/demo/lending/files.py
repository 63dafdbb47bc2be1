import os

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue

pages = Blueprint("files", __name__)

COVERS = os.path.abspath("covers")
SHELVES = os.path.abspath("shelves")


@pages.post("/cover")
def upload_cover() -> ResponseReturnValue:
    cover = request.files["cover"]
    cover.save(os.path.join(COVERS, cover.filename or "cover"))
    return "", 204


@pages.get("/notice")
def notice() -> ResponseReturnValue:
    path = os.path.realpath(os.path.join(SHELVES, request.args["name"]))
    if os.path.commonpath([path, SHELVES]) != SHELVES:
        abort(404)
    with open(path) as text:
        return {"text": text.read()}
