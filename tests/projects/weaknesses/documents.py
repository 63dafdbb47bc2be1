import base64
import io
import pickle
import re
import xml.sax
import zlib
from xml.etree import ElementTree
from xml.parsers import expat

import yaml
from flask import Blueprint, request
from lxml import etree

routes = Blueprint("documents", __name__)


class DataOnly(pickle.Unpickler):
    def find_class(self, module, name):
        raise pickle.UnpicklingError(name)


@routes.post("/pickled")
def pickled():
    pickle.loads(request.get_data())  # cwe-502: confirmed
    return ""


@routes.get("/pickled_and_packed")
def pickled_and_packed():
    q = request.args.get("q", "")
    pickle.loads(zlib.decompress(base64.b64decode(q)))  # cwe-502: confirmed
    return ""


@routes.post("/pickled_upload")
def pickled_upload():
    pickle.load(request.files["file"])  # cwe-502: confirmed
    return ""


@routes.get("/restricted_pickle")
def restricted_pickle():
    q = request.args.get("q", "")
    DataOnly(io.BytesIO(base64.b64decode(q))).load()  # cwe-502: not_reproduced
    return ""


@routes.get("/unsafe_yaml")
def unsafe_yaml():
    q = request.args.get("q", "")
    yaml.load(q, Loader=yaml.UnsafeLoader)  # B506: confirmed
    return ""


@routes.get("/lazy_yaml")
def lazy_yaml():
    q = request.args.get("q", "")
    list(yaml.load_all(q, Loader=yaml.Loader))  # cwe-502: confirmed
    return ""


@routes.get("/full_yaml")
def full_yaml():
    q = request.args.get("q", "")
    yaml.load(q, Loader=yaml.FullLoader)  # B506: not_reproduced
    return ""


@routes.get("/safe_yaml")
def safe_yaml():
    q = request.args.get("q", "")
    yaml.safe_load(q)  # cwe-502: not_reproduced
    return ""


@routes.post("/entities")
def entities():
    etree.fromstring(request.data, etree.XMLParser(resolve_entities=True))  # cwe-611: confirmed
    return ""


@routes.get("/sax_entities")
def sax_entities():
    q = request.args.get("q", "")
    parser = xml.sax.make_parser()  # B317: confirmed
    parser.setFeature(xml.sax.handler.feature_external_ges, True)
    parser.parse(io.StringIO(q))
    return ""


@routes.post("/no_entities")
def no_entities():
    etree.fromstring(request.data, etree.XMLParser(resolve_entities=False))  # cwe-611: not_reproduced
    return ""


@routes.get("/standard_parser")
def standard_parser():
    q = request.args.get("q", "")
    ElementTree.fromstring(q)  # B314: not_reproduced
    return ""


@routes.post("/unexpanded")
def unexpanded():
    parser = etree.XMLParser(resolve_entities=False)
    etree.fromstring(request.data, parser)  # cwe-776: not_reproduced "input arrived"
    return ""


@routes.post("/expanded_by_hand")
def expanded_by_hand():
    entities = {}

    def declare(name, _is_parameter, text, *_):
        entities[name] = re.sub(r"&(\w+);", lambda match: entities[match[1]], text)

    parser = expat.ParserCreate()
    parser.EntityDeclHandler = declare
    parser.Parse(request.data, True)  # cwe-776: confirmed "MB"
    return ""


@routes.post("/limited_by_the_parser")
def limited_by_the_parser():
    ElementTree.fromstring(request.data)  # cwe-776: not_reproduced "input arrived"
    return ""
