from flask import Flask, request
from lxml import etree

app = Flask(__name__)

@app.post("/import")
def load():
    root = etree.fromstring(request.data)  # cwe-611: confirmed
    return root.text or ""
