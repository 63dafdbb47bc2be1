"""An OAuth2 password form, ids that only a reply shows, and state that lives in memory."""

import os
import secrets
import uuid
from typing import Literal

import jwt
from fastapi import Depends, FastAPI, Header, HTTPException
from fastapi.security import OAuth2PasswordBearer, OAuth2PasswordRequestForm
from pydantic import BaseModel, Field

app = FastAPI()
passwords, tokens, jobs = {}, {}, {}


class Account(BaseModel):
    username: str
    password: str


class Job(BaseModel):
    kind: Literal["daily", "weekly"]
    code: str = Field(pattern=r"^[A-Z]{3}-\d\d$")
    copies: int = Field(ge=5)
    folder: str


def signed_in(token: str = Depends(OAuth2PasswordBearer("token"))):
    if token not in tokens:
        raise HTTPException(401)
    return tokens[token]


@app.post("/users", status_code=201)
def sign_up(account: Account):
    if account.username in passwords:
        raise HTTPException(409)
    passwords[account.username] = account.password


@app.post("/token")
def sign_in(form: OAuth2PasswordRequestForm = Depends()):  # noqa: B008
    if passwords.get(form.username) != form.password:
        raise HTTPException(401)
    token = secrets.token_hex(16)
    tokens[token] = form.username
    return {"access_token": token, "token_type": "bearer"}


@app.post("/jobs", status_code=201)
def add_job(job: Job, user: str = Depends(signed_in)):
    key = str(uuid.uuid4())
    jobs[key] = (user, job)
    return {"id": key}


@app.post("/jobs/{job_id}/run")
def run_job(job_id: str, user: str = Depends(signed_in)):
    owner, job = jobs.get(job_id, (None, None))
    if owner != user:
        raise HTTPException(404)
    os.system(f"true {job.code}")  # cwe-78: not_confirmed
    os.system(f"true {job.folder}")  # cwe-78: proved "json `folder`"


@app.get("/key")
def key_size(x_ticket: str = Header()):
    claims = jwt.decode(x_ticket, options={"verify_signature": False})
    os.system(f"true keys/{claims['tenant']}")  # cwe-78: proved "header `x-ticket`"
