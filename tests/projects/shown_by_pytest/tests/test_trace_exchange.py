from app import Traceroute


def test_trace(client):
    assert client.post("/exchange", headers={"X-Message": Traceroute.label()})
