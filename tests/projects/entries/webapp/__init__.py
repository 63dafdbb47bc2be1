from flask import Flask


def create_app(settings=None):
    app = Flask(__name__)
    from . import nested, slots
    from .admin.views import Report, admin, exported

    app.register_blueprint(slots.routes, url_prefix="/v1")
    admin.add_url_rule("/report", view_func=Report.as_view("report"))
    admin.add_url_rule("/export", view_func=exported, methods=["POST"])
    app.register_blueprint(admin, url_prefix="/admin")
    nested.register(app)
    return app
