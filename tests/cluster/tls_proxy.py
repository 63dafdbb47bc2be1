"""Serves TLS on loopback to clients with a certificate, and passes their bytes on. Usage: FOLDER PORT"""

import asyncio
import contextlib
import ssl
import subprocess
import sys

folder, inner_port = sys.argv[1], int(sys.argv[2])


def certify(name, *options):
    files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", *files, *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


async def pass_on(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


async def connect(reader, writer):
    inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", inner_port)
    await asyncio.gather(pass_on(reader, inner_writer), pass_on(inner_reader, writer))


async def serve():
    certify("authority")
    signed = ["-CA", "authority.pem", "-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE"]
    certify("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certify("client", *signed)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=f"{folder}/authority.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(f"{folder}/server.pem", f"{folder}/server.key")
    context.set_alpn_protocols(["h2"])
    server = await asyncio.start_server(connect, "127.0.0.1", 0, ssl=context)
    print("port", server.sockets[0].getsockname()[1], file=sys.stderr, flush=True)
    await server.serve_forever()


asyncio.run(serve())
