import os

import tornado.web
import tornado.websocket


class Count(tornado.websocket.WebSocketHandler):
    def on_message(self, message):
        os.system("echo " + message)  # cwe-78: confirmed
        self.write_message("done")


def make_app():
    return tornado.web.Application([("/count", Count)])
