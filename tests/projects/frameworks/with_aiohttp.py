import html
import os

from aiohttp import web


async def convert(request):
    form = await request.post()
    os.system(f"echo {request.match_info['kind'].isalpha()} {form['name']}")  # cwe-78: confirmed "form `name`"
    return web.Response()


async def greet(request):
    return web.Response(text=html.escape(request.query["name"]), content_type="text/html")  # cwe-79: not_reproduced


if __name__ == "__main__":
    app = web.Application()
    app.add_routes([web.post("/convert/{kind}", convert), web.get("/greet", greet)])
    web.run_app(app)
