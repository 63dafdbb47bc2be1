import documents
import files
import injection
import outbound
import pages
import queries
from flask import Flask

app = Flask(__name__)
for module in (documents, files, injection, outbound, pages, queries):
    app.register_blueprint(module.routes, url_prefix=f"/{module.__name__}")
