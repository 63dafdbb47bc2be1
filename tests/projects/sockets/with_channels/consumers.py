import os

from channels.generic.websocket import JsonWebsocketConsumer


class Count(JsonWebsocketConsumer):
    def receive_json(self, content):
        os.system("echo " + content["name"])  # cwe-78: confirmed
