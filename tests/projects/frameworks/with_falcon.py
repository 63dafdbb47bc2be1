import os

import falcon


class Jobs:
    def on_post(self, req, resp, number):
        os.system(f"echo {req.get_media()['task']}")  # cwe-78: confirmed "task"
        os.system(f"echo {number}")  # cwe-78: not_reproduced


app = falcon.App()
app.add_route("/jobs/{number:int}", Jobs())
