from app import Project, app, checksum_of, engine
from fastapi.testclient import TestClient
from sqlalchemy.orm import Session


def test_envelope():
    with Session(engine) as session:
        session.add(Project(id=4, ingest_key="abcdef123456", checksum=checksum_of("abcdef123456")))
        session.commit()
    headers = {"x-ingest": "k=abcdef123456", "content-type": "application/x-envelope"}
    with TestClient(app) as client:
        batch = client.post("/batches").json()["batch"]
        body = b'{"event": "first"}\n{"type": "event"}'
        assert client.post(f"/api/4/{batch}/envelope", content=body, headers=headers).json() == "first"
