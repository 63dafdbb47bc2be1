import os

from aiohttp import web


async def count(request):
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    async for message in socket:
        os.system("echo " + message.data)  # cwe-78: confirmed
    return socket


app = web.Application()
app.add_routes([web.get("/count", count)])
