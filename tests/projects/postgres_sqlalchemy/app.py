import os

import sqlalchemy as sa
from flask import Flask, request
from sqlalchemy.orm import Session

from store import Probe, engine

app = Flask(__name__)

# This leaves a connection in the pool, which each worker inherits.
with engine.connect() as first:
    first.execute(sa.text("SELECT 1"))


@app.get("/probes")
def probes():
    query = f"SELECT id FROM probes WHERE facts @> '{{}}' AND :port = ANY(ports) AND note = '{request.args['note']}'"
    with Session(engine) as session:
        return list(session.scalars(sa.text(query), {"port": 1}))  # cwe-89: confirmed "alembic upgrade"


@app.get("/count")
def count():
    key = request.args["key"].replace("'", "''")
    with Session(engine) as session:
        return {"count": session.scalar(sa.text(f"SELECT count(*) FROM probes WHERE facts ? '{key}'"))}  # cwe-89: held


@app.post("/probes")
def add_probe():
    with Session(engine) as session:
        session.add(Probe(host=request.form["host"], note=request.form["note"], ports=[1], facts={}))
        session.commit()
    return {}, 201


@app.get("/report")
def report():
    with Session(engine) as session:
        for probe in session.scalars(sa.select(Probe).where(Probe.ports.contains([1]))):
            os.system(f"trace {probe.host}")  # cwe-78: not_confirmed
            os.system(f"annotate {probe.note}")  # cwe-78: confirmed
    return {}
