import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

PREFIX = []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        given = dict(parse_qsl(address.query))
        self.send_response(200)
        if "language" in given:
            self.send_header("Content-Language", given["language"])  # cwe-113: confirmed
        elif address.path == "/run":
            os.system(PREFIX[0] + given["word"])  # cwe-78: confirmed "GET /run"
        self.end_headers()


if __name__ == "__main__":
    PREFIX.append("echo ")
    HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
