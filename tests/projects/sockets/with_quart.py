import asyncio
import os

from quart import Quart, websocket

app = Quart(__name__)


@app.websocket("/count")
async def count():
    while True:
        name = await websocket.receive()
        await asyncio.sleep(1)
        os.system("echo " + name)  # cwe-78: confirmed
