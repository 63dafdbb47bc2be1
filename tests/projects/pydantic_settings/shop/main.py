import subprocess

from fastapi import FastAPI

from shop.config import settings

app = FastAPI(title=settings.stage)

@app.get("/count")
def count(name: str):
    return {"n": subprocess.getoutput("wc -l " + name)}  # py/command-line-injection: confirmed
