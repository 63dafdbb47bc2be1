import os
from contextlib import asynccontextmanager
from typing import Literal

from fastapi import APIRouter, Depends, FastAPI, Header, Query, UploadFile
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

STATE = {}
router = APIRouter(prefix="/jobs")


class Options(BaseModel):
    copies: int
    name: str


class Job(BaseModel):
    kind: Literal["print"]
    options: Options


@asynccontextmanager
async def lifespan(app):
    STATE["ready"] = True
    yield


def tenant(x_tenant: str = Header()):
    return x_tenant


@router.post("/{queue}")
def submit(queue: int, job: Job):
    return os.system("echo " + job.options.name)  # cwe-78: confirmed "json `options.name`"


@router.get("/mine")
async def mine(name: str = Depends(tenant)):
    return STATE["ready"] and os.system("echo " + name)  # cwe-78: confirmed "header `x-tenant`"


@router.get("/validated")
def validated(name: str = Query(pattern="^[a-z]+$")):
    return os.system("echo " + name)  # cwe-78: not_reproduced


@router.put("/upload")
async def upload(file: UploadFile):
    return os.system("echo " + file.filename)  # cwe-78: confirmed


@router.get("/page", response_class=HTMLResponse)
def page(name: str):
    return f"<p>{name}</p>"  # cwe-79: confirmed


@router.get("/data")
def data(name: str):
    return f"<p>{name}</p>"  # cwe-79: not_reproduced


app = FastAPI(lifespan=lifespan)
app.include_router(router, prefix="/api")
