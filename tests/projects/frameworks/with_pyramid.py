from pyramid.config import Configurator
from pyramid.httpexceptions import HTTPFound


def leave(request):
    return HTTPFound(request.params["to"])  # cwe-601: confirmed "`to`"


def main():
    config = Configurator()
    config.add_route("leave", "/leave")
    config.add_view(leave, route_name="leave")
    return config.make_wsgi_app()
