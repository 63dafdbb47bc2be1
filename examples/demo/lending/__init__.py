"""A lending library with deliberate flaws, and look-alikes that hold. Never serve it."""

from flask import Flask

from . import catalogue, desk, files


def create_app() -> Flask:
    app = Flask(__name__)
    app.register_blueprint(catalogue.pages, url_prefix="/books")
    app.register_blueprint(desk.pages, url_prefix="/desk")
    app.register_blueprint(files.pages, url_prefix="/files")
    return app
