"""Encodes text as the project expects to get it."""

from __future__ import annotations

import base64
import codecs
import gzip
import html
import io
import json
import tarfile
import zipfile
import zlib
from collections.abc import Callable


def tar_naming(member: bytes) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo(member.decode()))
    return archive.getvalue()


def zip_naming(member: bytes) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr(zipfile.ZipInfo(member.decode()), b"")
    return archive.getvalue()


ENCODERS: dict[str, Callable[[bytes], bytes]] = {
    "url": lambda data: b"".join(b"%%%02X" % byte for byte in data),
    "html": lambda data: "".join(f"&#{ord(character)};" for character in data.decode()).encode(),
    "base64": base64.b64encode,
    "base64url": base64.urlsafe_b64encode,
    "base32": base64.b32encode,
    "padded": lambda data: data + b"====",
    "hex": lambda data: data.hex().encode(),
    "rot13": lambda data: codecs.encode(data.decode(), "rot13").encode(),
    "reversed": lambda data: data.decode()[::-1].encode(),
    "latin1": lambda data: data.decode().encode("latin-1", "replace"),
    "bearer": lambda data: b"Bearer " + data,
    "zlib": zlib.compress,
    "gzip": gzip.compress,
    "json": lambda data: json.dumps(data.decode()).encode(),
    "document": lambda data: data if data.startswith(b"{") else json.dumps(data.decode()).encode(),
    "tar": tar_naming,
    "zip": zip_naming,
}


def token_claiming(name: str, data: bytes) -> bytes:
    """A JSON Web Token that nobody has signed."""
    claim = {name: data.decode()}
    parts = (json.dumps({**claim, "alg": "HS256"}).encode(), json.dumps(claim).encode(), b"unsigned")
    return b".".join(base64.urlsafe_b64encode(part).rstrip(b"=") for part in parts)


def encoded(text: str, *encodings: str) -> str:
    """Innermost first. `json:name` makes it that member of an object, and `jwt:name` that claim of a token.

    `in_xml:` and `in_json:` come before a document, in which it takes the place of `{{input}}`.
    """
    data = text.encode(errors="surrogateescape")
    for name in encodings:
        if name.startswith("json:"):
            data = json.dumps({name[5:]: data.decode()}).encode()
        elif name.startswith(("in_xml:", "in_json:")):
            escaped = html.escape(data.decode()) if name.startswith("in_xml:") else json.dumps(data.decode())[1:-1]
            data = name.partition(":")[2].replace("{{input}}", escaped).encode()
        else:
            data = token_claiming(name[4:], data) if name.startswith("jwt:") else ENCODERS[name](data)
    return data.decode(errors="surrogateescape")
