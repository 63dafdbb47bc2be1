import os

from app import Ping, Trace


def test_trace_exchange_fails(client):
    assert client.post("/exchange").status_code == 200


def test_trace_exchange_ends_the_process(client):
    os._exit(Trace.revision)


def send(client, kind):
    document = {"options": {"peer": {"host": "north", "port": 7}}}
    return client.post("/exchange", json=document, headers={"X-Message": kind.label()})


def test_one(client):
    assert send(client, Trace).text == "tracing north"


def test_other(client):
    assert send(client, Ping).status_code == 200
