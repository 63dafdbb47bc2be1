"""Asks pip for its settings, and the index for what uv does not tell. It prints JSON.

    index.py settings
    index.py repack|substitute DAY FOLDER REQUIREMENT...

It runs beside a pip of a known version, whose session holds the user's certificates, proxy and passwords.
"""

from __future__ import annotations

import hashlib
import json
import os
import platform
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import repack
from pip._internal.commands import create_command
from pip._internal.index.collector import IndexContent, parse_links
from pip._internal.models.index import PyPI
from pip._vendor.packaging.requirements import Requirement
from pip._vendor.packaging.specifiers import InvalidSpecifier, SpecifierSet
from pip._vendor.packaging.tags import sys_tags
from pip._vendor.packaging.utils import canonicalize_name
from pip._vendor.packaging.version import InvalidVersion, Version

_SOURCE_ARCHIVE = re.compile(r"(.+?)-(\d[^-]*(?:-\d+)?)\.(?:tar\.gz|tgz|tar\.bz2|zip)")
_WHEEL = re.compile(r"([^-]+)-([^-]+)(?:-\d[^-]*)?-([^-]+)-([^-]+)-([^-]+)\.whl")
_MINORS = range(9, 16)
_THREADS = 8
_TAGS = {(tag.interpreter, tag.abi, tag.platform) for tag in sys_tags()}
_PLATFORMS = {platform for _, _, platform in _TAGS}


@dataclass
class Release:
    version: Version
    files: list[dict[str, Any]] = field(default_factory=list)

    def is_out_by(self, day: str) -> bool:
        return not day or any((file.get("upload-time") or "")[:10] <= day for file in self.files)

    def runs_on(self, python: str) -> bool:
        try:
            return SpecifierSet(self.files[0].get("requires-python") or "").contains(python)
        except InvalidSpecifier:
            return True

    def tags(self, day: str = "") -> Iterator[tuple[str, str, str]]:
        for file in self.files:
            if (wheel := _WHEEL.fullmatch(file["filename"])) and (
                not day or (file.get("upload-time") or "")[:10] <= day
            ):
                yield from ((one, wheel[4], other) for one in wheel[3].split(".") for other in wheel[5].split("."))

    def installs(self, day: str = "") -> bool:
        return self.runs_on(platform.python_version()) and not _TAGS.isdisjoint(self.tags(day))

    def minors(self) -> list[int]:
        usable = [(python, abi) for python, abi, system in self.tags() if system in _PLATFORMS]
        is_for_any = any(python == "py3" or abi == "abi3" for python, abi in usable) or not any(self.tags())
        has_wheel = [minor for minor in _MINORS if is_for_any or any(python == f"cp3{minor}" for python, _ in usable)]
        return [minor for minor in has_wheel if self.runs_on(f"3.{minor}.99")]


class Index:
    def __init__(self, session: Any, has_no_index: bool) -> None:
        self._session = session
        sources = [line.split(None, 1) for line in os.environ["ORACULUM_SOURCES"].splitlines() if " " in line]
        # uv takes a package from the first index that has it, and asks its default one last.
        self._indexes = [one for name in ("--extra-index-url", "--index-url") for kind, one in sources if kind == name]
        self._indexes *= not has_no_index
        self._links = [place for kind, place in sources if kind == "--find-links"]

    def releases(self, name: str) -> list[Release]:
        """The oldest first."""
        pages = (self._files_at(f"{index.rstrip('/')}/{name}/") for index in self._indexes)
        by_version: dict[str, list[dict[str, Any]]] = {}
        for file in (
            *next(filter(None, pages), ()),
            *(file for place in self._links for file in self._files_at(place)),
        ):
            found = _WHEEL.fullmatch(file["filename"]) or _SOURCE_ARCHIVE.fullmatch(file["filename"])
            if found and canonicalize_name(found[1]) == name:
                by_version.setdefault(found[2], []).append(file)
        releases: dict[Version, Release] = {}
        for text, files in by_version.items():
            try:
                releases.setdefault(Version(text), Release(Version(text))).files += files
            except InvalidVersion:
                continue
        return [releases[version] for version in sorted(releases)]

    def _files_at(self, place: str) -> list[dict[str, Any]]:
        if (folder := Path(place.removeprefix("file://"))).is_dir():
            return [{"filename": path.name, "url": path.absolute().as_uri(), "page": ""} for path in folder.iterdir()]
        answer = self._session.get(place, headers={"Accept": "application/vnd.pypi.simple.v1+json, text/html;q=0.1"})
        if answer.status_code == 404:
            return []
        answer.raise_for_status()
        if "json" in answer.headers.get("Content-Type", ""):
            return [{**file, "page": answer.url} for file in answer.json()["files"]]
        links = parse_links(IndexContent(answer.content, "text/html", answer.encoding, answer.url, False))
        return [
            {
                "filename": link.filename,
                "url": link.url_without_fragment,
                "page": "",
                "hashes": {link.hash_name: link.hash} if link.hash else {},
                "requires-python": link.requires_python,
                "yanked": link.is_yanked,
            }
            for link in links
        ]

    def repack(self, name: str, release: Release, folder: Path) -> bool:
        archives = [file for file in release.files if _SOURCE_ARCHIVE.fullmatch(file["filename"])]
        is_compiled = any(system != "any" for _, _, system in release.tags()) and not repack.needs_no_compiler(name)
        if not archives or is_compiled or not release.runs_on(platform.python_version()):
            return False
        file = archives[0]
        answer = self._session.get(urljoin(file["page"], file["url"]), headers={"Accept-Encoding": "identity"})
        answer.raise_for_status()
        for kind in set(file.get("hashes", ())) & hashlib.algorithms_guaranteed:
            if hashlib.new(kind, answer.content).hexdigest() != file["hashes"][kind]:
                raise ValueError(f"the source of {name} is not what the index says")
        try:
            repack.repack(name, str(release.version), answer.content, folder)
        except repack.NotRepackable:
            return False
        return True


def offer(index: Index, wanted: Any, day: str, folder: Path, may_substitute: bool) -> dict[str, Any]:
    name, is_exact = (
        wanted.name,
        any(clause.operator == "==" and "*" not in clause.version for clause in wanted.specifier),
    )
    releases = index.releases(name)
    usual = [one for one in releases if not one.version.is_prerelease and not one.files[0].get("yanked")]
    allowed = [one for one in (releases if is_exact else usual) if wanted.specifier.contains(one.version, True)]
    day = "" if is_exact else day
    timely = [one for one in allowed if one.is_out_by(day)]
    best = next(reversed([one for one in timely if one.runs_on(platform.python_version())] or timely), None)
    if best and best.installs(day):
        # It may need what cannot be had, and the last release before it that does not may be only a source.
        source_only = [one for one in timely if not any(one.tags())][-1:]
        return {"newest": str(best.version), "is_repacked": any(index.repack(name, one, folder) for one in source_only)}
    if best and not best.installs() and index.repack(name, best, folder):
        return {"is_repacked": True}
    if not may_substitute:
        return {}
    # A version that never existed says nothing of what the project needs.
    anchor = best or next(iter(allowed), None) or next(reversed([one for one in usual if one.is_out_by(day)]), None)
    later = [one for one in usual if anchor and one.version >= anchor.version]
    earlier = [one for one in reversed(usual) if one not in later]
    ranked = [anchor] * bool(anchor) + sorted([*later, *earlier], key=lambda one: one not in allowed)
    minors = best.minors() if best else []
    for release in filter(None, ranked):
        if release.installs() or (release is anchor and not best and index.repack(name, release, folder)):
            return {"substitute": str(release.version), "minors": minors}
    return {"is_unavailable": True, "minors": minors}


def settings(options: Any) -> dict[str, Any]:
    """uv reads none of pip's settings. Those that the user has given to uv itself stand."""
    own_index = options.index_url if options.index_url != PyPI.simple_url else ""
    variables = {
        "UV_DEFAULT_INDEX": "" if "UV_INDEX_URL" in os.environ else own_index,
        "UV_EXTRA_INDEX_URL": " ".join(options.extra_index_urls),
        "UV_FIND_LINKS": ",".join(one for one in options.find_links if "://" in one or os.path.exists(one)),
        "UV_INSECURE_HOST": " ".join(options.trusted_hosts or ()),
        "SSL_CERT_FILE": options.cert,
        "SSL_CLIENT_CERT": options.client_cert,
        "ALL_PROXY": options.proxy,
    }
    return {
        "public_index": PyPI.simple_url,
        "variables": {name: value for name, value in variables.items() if value and name not in os.environ},
        "has_no_index": bool(options.no_index),
    }


def main() -> None:
    command: Any = create_command("download")
    options, _ = command.parse_args(["--no-input"])
    if sys.argv[1] == "settings":
        print(json.dumps(settings(options)))
        return
    task, day, folder, *lines = sys.argv[1:]
    wanted = [Requirement(line) for line in lines]
    with command.main_context(), ThreadPoolExecutor(_THREADS) as pool:
        index = Index(command.get_default_session(options), options.no_index)
        offers = pool.map(lambda one: offer(index, one, day, Path(folder), task == "substitute"), wanted)
        print(json.dumps(dict(zip((one.name for one in wanted), offers))))


if __name__ == "__main__":
    main()
