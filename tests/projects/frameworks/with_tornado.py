import os

import tornado.web


class Page(tornado.web.RequestHandler):
    def get(self, number, name):
        self.write(f"<p>{number} {name}</p>")  # cwe-79: confirmed

    def post(self, number, name):
        os.system("echo " + self.get_argument("word"))  # cwe-78: confirmed


def make_app():
    return tornado.web.Application([(r"/page/([0-9]+)/(.+)", Page)], xsrf_cookies=True)
