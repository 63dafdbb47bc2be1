import html

from bottle import request, route, run


@route("/hello/<title>")
def hello(title):
    return f"<p>{html.escape(title)} {request.query.get('name')}</p>"  # cwe-79: confirmed "query `name`"


@route("/bye")
def bye():
    return f"<p>{html.escape(request.query.get('name', ''))}</p>"  # cwe-79: not_reproduced "input arrived"


run(port=8080)
