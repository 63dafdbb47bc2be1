import os
from urllib.parse import parse_qs


async def application(scope, receive, send):
    if scope["type"] != "http":
        return
    host = parse_qs(scope["query_string"].decode()).get("host", [""])[0]
    os.system("echo " + host)  # cwe-78: confirmed "query `host`"
    await send({"type": "http.response.start", "status": 204, "headers": []})
    await send({"type": "http.response.body"})
