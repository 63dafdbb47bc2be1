import os
import shlex

from fastapi import APIRouter, FastAPI, WebSocket

app = FastAPI()
router = APIRouter(prefix="/live")


@app.websocket("/count")
async def count(ws: WebSocket):
    await ws.accept()
    name = await ws.receive_text()
    os.system("echo " + shlex.quote(name))  # cwe-78: not_confirmed "input arrived"
    os.system("echo " + name)  # cwe-78: confirmed "WEBSOCKET /count"


@router.websocket("/rooms/{room}")
async def room(websocket: WebSocket, room: int, client: str):
    await websocket.accept()
    while True:
        message = await websocket.receive_json()
        os.system("echo " + message["name"])  # cwe-78: confirmed "WEBSOCKET /live/rooms/"


@app.websocket("/closed")
async def closed(ws: WebSocket):
    await ws.close()
    os.system("echo " + await ws.receive_text())  # cwe-78: not_confirmed


app.include_router(router)
