"""Each value must be a document in the application's own format, which only the checkout's samples show."""

import hmac
import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from flask import Flask, abort, request

app = Flask(__name__)
SAMPLES = Path(__file__).parent / "samples"


def outline(element):
    return [(one.tag, sorted(one.attrib)) for one in element.iter()]


@app.post("/preview")
def preview():
    try:
        layout = ElementTree.fromstring(request.form["page_layout"])
    except ElementTree.ParseError:
        abort(400)
    if outline(layout) != outline(ElementTree.parse(SAMPLES / "layout.xml").getroot()):
        abort(400)
    subprocess.run(f"echo {layout[1].get('source')}", shell=True)  # cwe-78: proved "%3CTable%20source"
    return {}


def parsed(field, sample):
    try:
        given = json.loads(request.form[field])
    except ValueError:
        abort(400)
    usual = json.loads((SAMPLES / sample).read_text())
    return (given, usual) if isinstance(given, dict) and given.keys() == usual.keys() else abort(400)


@app.post("/cook")
def cook():
    recipe, _ = parsed("recipe", "recipe.json")
    subprocess.run(f"echo {recipe['steps'][0]}", shell=True)  # cwe-78: proved "%22steps%22"
    return {}


@app.post("/deploy")
def deploy():
    release, ours = parsed("release", "release.json")
    if not hmac.compare_digest(str(release["token"]), ours["token"]):
        abort(403)
    subprocess.run(f"echo {release['name']}", shell=True)  # cwe-78: not_reached
    return {}
