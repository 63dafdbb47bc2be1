"""An envelope needs a batch from an earlier reply, and the key of a project that only the operator can make."""

import hashlib
import json
import subprocess
import uuid

from fastapi import FastAPI, HTTPException, Request
from sqlalchemy import Column, Integer, String, create_engine
from sqlalchemy.orm import Session, declarative_base

Base = declarative_base()
engine = create_engine("sqlite:///app.db")
app = FastAPI()
batches = set()


class Project(Base):
    __tablename__ = "projects"
    id = Column(Integer, primary_key=True)
    ingest_key = Column(String)
    checksum = Column(String)

    def accepts(self, header):
        return header == f"k={self.ingest_key}" and self.checksum == checksum_of(self.ingest_key)


def checksum_of(key):
    return hashlib.sha256(key.encode()).hexdigest()


Base.metadata.create_all(engine)


@app.post("/batches")
def open_batch():
    batch = uuid.uuid4().hex
    batches.add(batch)
    return {"batch": batch}


@app.post("/api/{number}/{batch}/envelope")
async def envelope(number: int, batch: str, request: Request):
    with Session(engine) as session:
        project = session.get(Project, number)
    if not (project and batch in batches and project.accepts(request.headers.get("x-ingest"))):
        raise HTTPException(403)
    if request.headers["content-type"] != "application/x-envelope":
        raise HTTPException(415)
    head, item = map(json.loads, (await request.body()).split(b"\n"))
    if item["type"] != "event":
        raise HTTPException(400)
    return subprocess.getoutput("echo " + head["event"])  # cwe-78: proved "the sender knows the `projects.ingest_key`"
