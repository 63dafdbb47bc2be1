from urllib.parse import parse_qs


def application(environ, start_response):
    name = parse_qs(environ["QUERY_STRING"]).get("name", [""])[0]
    start_response("200 OK", [("Content-Type", "text/html")])
    return [f"<p>{name}</p>".encode()]  # cwe-79: confirmed
