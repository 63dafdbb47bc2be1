"""Makes a wheel of a package that is published only as source, and runs none of its code."""

from __future__ import annotations

import base64
import email
import hashlib
import io
import re
import tarfile
import zipfile
from pathlib import Path
from typing import Any

Files = dict[str, bytes]

_COMPILED = (".c", ".cc", ".cpp", ".pyx", ".rs", ".f")
# These fall back to Python when their extension is missing.
_EXTENSION_IS_OPTIONAL = re.compile(
    "aiohttp|frozenlist|markupsafe|msgpack|multidict|pymongo|pyrsistent|pyyaml|simplejson|sqlalchemy|tornado|wrapt|yarl"
)
_BUILDS_EXTENSION = re.compile(rb"ext_modules|cffi_modules|rust_extensions")
_SURVIVES_FAILED_BUILD = re.compile(rb"optional\s*=\s*True|BuildFailed|BuildExtFailed|optional_build_ext")
# Database drivers are stood in for, so another build, or another driver, will do.
_ALIASES: dict[str, tuple[str, Files]] = {
    "psycopg2": ("psycopg2-binary", {}),
    "psycopg-c": ("psycopg-binary=={version}", {}),
    "mysqlclient": ("pymysql", {"MySQLdb.py": b"import pymysql\n\npymysql.install_as_MySQLdb()\n"}),
}
# Where a source archive may keep its packages, those for Python 3 first.
_LAYOUTS = ("lib3/", "src/", "lib/", "")
_NOT_PACKAGES = frozenset({"test", "tests", "docs", "examples", "setup"})
_LARGEST_BYTES = 100 << 20


class NotRepackable(Exception):
    pass


def needs_no_compiler(name: str) -> bool:
    """Although it has compiled wheels."""
    return name in _ALIASES or _EXTENSION_IS_OPTIONAL.fullmatch(name) is not None


def repack(name: str, version: str, archive: bytes, folder: Path) -> None:
    if name in _ALIASES:
        other, files = _ALIASES[name]
        _write_wheel(folder, name, version, files, [other.format(version=version)])
        return
    try:
        source = _unpacked(archive)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise NotRepackable from error
    files = _packages(name, source)
    script = source.get("setup.py", b"")
    is_compiled = any(path.endswith(_COMPILED) for path in files) or _BUILDS_EXTENSION.search(script)
    if (is_compiled or "Cargo.toml" in source) and not (
        needs_no_compiler(name) or _SURVIVES_FAILED_BUILD.search(script)
    ):
        raise NotRepackable
    _write_wheel(folder, name, version, files, _requirements(source), _from_egg_info(source, "entry_points.txt"))


def _unpacked(archive: bytes) -> Files:
    """By path, without the folder that wraps them all."""
    if zipfile.is_zipfile(io.BytesIO(archive)):
        zipped = zipfile.ZipFile(io.BytesIO(archive))
        members: Any = [(one.filename, one.file_size, one) for one in zipped.infolist() if not one.is_dir()]
        read: Any = zipped.open
    else:
        tarred = tarfile.open(fileobj=io.BytesIO(archive))  # noqa: SIM115
        members, read = [(one.name, one.size, one) for one in tarred if one.isfile()], tarred.extractfile
    if sum(size for _, size, _ in members) > _LARGEST_BYTES:
        raise NotRepackable
    inside = (member for member in members if ".." not in member[0].split("/"))
    return {path.removeprefix("./").partition("/")[2]: read(member).read() for path, _, member in inside}


def _from_egg_info(source: Files, name: str) -> str:
    paths = sorted((path for path in source if path.endswith(f".egg-info/{name}")), key=len)
    return source[paths[0]].decode("utf-8", "replace") if paths else ""


def _packages(name: str, source: Files) -> Files:
    short = name.removeprefix("python-").removeprefix("django-")
    guessed = {one.replace("-", joint) for one in (name, short, short.removeprefix("py")) for joint in ("_", "")}
    tops = set(_from_egg_info(source, "top_level.txt").lower().split()) - _NOT_PACKAGES or guessed
    for layout in _LAYOUTS:
        below = {path[len(layout) :]: data for path, data in source.items() if path.startswith(layout)}
        files = {
            path: data for path, data in below.items() if path.partition("/")[0].removesuffix(".py").lower() in tops
        }
        if any(path.endswith(".py") for path in files):
            return files
    raise NotRepackable


def _requirements(source: Files) -> list[str]:
    stated = email.message_from_bytes(source.get("PKG-INFO", b"")).get_all("Requires-Dist")
    lines, markers = [], []
    for line in filter(None, map(str.strip, _from_egg_info(source, "requires.txt").splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            markers = [f"extra == '{extra}'"] * bool(extra) + [f"({marker})"] * bool(marker)
        else:
            lines.append(f"{line}; {' and '.join(markers)}" if markers else line)
    # An address would be a way to have code built after all.
    return [line for line in stated or lines if "@" not in line and "://" not in line]


def _write_wheel(
    folder: Path, name: str, version: str, files: Files, requirements: list[str], entry_points: str = ""
) -> None:
    stem = f"{name.replace('-', '_')}-{version}"
    fields = [
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}",
        *map("Requires-Dist: {}".format, requirements),
    ]
    files = {
        **files,
        f"{stem}.dist-info/METADATA": "\n".join([*fields, ""]).encode(),
        f"{stem}.dist-info/entry_points.txt": re.sub(r"(?m)^[ \t]+", "", entry_points).encode(),
        f"{stem}.dist-info/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    digests = {
        path: base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=") for path, data in files.items()
    }
    record = [f'"{path}",sha256={digest.decode()},{len(files[path])}' for path, digest in digests.items()]
    files[f"{stem}.dist-info/RECORD"] = "\n".join([*record, f"{stem}.dist-info/RECORD,,"]).encode()
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        for path, data in files.items():
            wheel.writestr(path, data)
