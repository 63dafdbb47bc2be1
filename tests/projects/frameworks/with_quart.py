import asyncio
import os
import shlex

from quart import Quart, request

app = Quart(__name__)


@app.post("/resize/<int:width>")
async def resize(width):
    name = (await request.form)["name"]
    await asyncio.to_thread(convert, name, width)
    return ""


def convert(name, width):
    os.system(f"echo {width} {name}")  # cwe-78: confirmed "form `name`"
    os.system(f"echo {width} {shlex.quote(name)}")  # cwe-78: not_reproduced "input arrived"
