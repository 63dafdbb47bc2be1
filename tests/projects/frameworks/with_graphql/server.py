import os

import strawberry
from flask import Flask
from strawberry.flask.views import GraphQLView


@strawberry.input
class Probe:
    host: str
    count: int


@strawberry.type
class Query:
    @strawberry.field
    def ping(self, probe: Probe) -> int:
        os.system(f"echo {probe.count}")  # cwe-78: not_reproduced
        return os.system(f"echo {probe.host}")  # cwe-78: confirmed "probe.host"


app = Flask(__name__)
app.add_url_rule("/graphql", view_func=GraphQLView.as_view("graphql", schema=strawberry.Schema(Query)))
