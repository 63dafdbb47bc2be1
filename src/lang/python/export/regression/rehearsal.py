"""Runs a curl script where there is no network: its `curl` is a function that hands each request to this process."""

from __future__ import annotations

import dataclasses
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .browser import Browser
from .case import Answer, RegressionCase, Trial
from .forks import SavedFiles
from .guard import scratch
from .isolation import attempt
from .mailbox import mail_to
from .scenario import Site, apart, deployed
from .web import exchange, started

# It says when `words` holds a call of curl, or `address` one for mail, and goes on when it is told to.
WRAPPER = """
exec 8>&1 9<&0 >/dev/null </dev/null
curl() {
    printf '%s\\0' "$@" >"$REHEARSAL/words"
    case " $* " in *' @- '*) cat >"$REHEARSAL/-" ;; esac
    echo >&8
    read -r _ <&9
}
mail_to() {
    printf %s "$1" >"$REHEARSAL/address"
    echo >&8
    read -r _ <&9
    cat "$REHEARSAL/mail"
}
MAIL_COMMAND=mail_to
. "$REHEARSAL/script"
"""
SWITCHES = ("--include", "--silent", "--show-error", "--path-as-is", "--globoff", "--head")
# Taken before the guard replaces it.
START_PROGRAM: Any = subprocess.Popen.__init__
Preparations = dict[int, Callable[[Any], Any]]


def answer_curl(site: Site, folder: Path) -> Answer:
    """Does what curl would, for the options that the scripts use."""
    *words, address = os.fsdecode((folder / "words").read_bytes()).split("\0")[:-1]
    options: dict[str, list[str]] = {}
    while words:
        name = words.pop(0)
        options.setdefault(name, []).append("" if name in SWITCHES else words.pop(0))

    def content_of(word: str) -> bytes:
        return (folder / word[1:]).read_bytes() if word.startswith("@") else os.fsencode(word)

    contents = [*map(os.fsencode, options.get("--data-raw", [])), *map(content_of, options.get("--data-binary", []))]
    lines = [line for word in options.get("--header", []) for line in os.fsdecode(content_of(word)).split("\n") if line]
    head = [(name.rstrip(";"), text) for name, _, text in (line.partition(": ") for line in lines)]
    if contents and all(name.lower() != "content-type" for name, _ in head):
        head.append(("Content-Type", "application/x-www-form-urlencoded"))
    head += [("Content-Length", str(len(content))) for content in contents]
    jar = Path(options.get("--cookie-jar", [str(folder / "unused")])[0])
    rows = [line.split("\t") for line in jar.read_text().splitlines()] if jar.exists() else []
    browser = Browser({row[5]: row[6] for row in rows})
    pairs = [f"{name}={text}" for name, text in browser.cookies.items()]
    pairs += [word for word in options.get("--cookie", []) if word != str(jar)]
    head += [("Cookie", "; ".join(pairs))] if pairs else []
    method = options.get("--request", ["HEAD" if "--head" in options else "POST" if contents else "GET"])[0]
    path, _, query = address.removeprefix("https://").partition("/")[2].partition("?")
    path = unquote(f"/{path}", errors="surrogateescape")
    answer = exchange(site.application, method, path, query, [("Host", "localhost"), *head], b"".join(contents))
    browser.learn(answer)
    jar.write_text(
        "".join(f"localhost\tFALSE\t/\tFALSE\t0\t{name}\t{text}\n" for name, text in browser.cookies.items())
    )
    sent = "".join(f"{name}: {text}\r\n" for name, text in answer.headers if name != ":status")
    for option, text in (("--dump-header", f"HTTP/1.1 {answer.status}\r\n{sent}\r\n"), ("--output", answer.body)):
        for file in options.get(option, []):
            Path(file).write_bytes(text.encode())
    return answer


def run_script(site: Site, script: str, preparations: Preparations, sessions: dict[int, str]) -> Answer:
    """Each preparation is made before the step that follows it, but a session before the script begins."""
    folder = Path(tempfile.mkdtemp())
    (folder / "script").write_text(script)
    variables = {"BASE": "https://localhost", "SCRATCH": scratch(), "CSRF_COOKIE": site.csrf_cookie}
    for number, actor in sessions.items():
        preparations[number](site)
        head = site.browsers[actor].head("GET", {})
        variables[f"{actor.upper()}_COOKIE"] = head.pop("Cookie", "")
        variables[f"{actor.upper()}_HEADER"] = next((f"{name}: {text}" for name, text in head.items()), "")
    shell: Any = subprocess.Popen.__new__(subprocess.Popen)
    environment = {"PATH": os.defpath, "TMPDIR": str(folder), "REHEARSAL": str(folder), **variables}
    with open(folder / "errors", "wb") as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors, "bufsize": 0}
        START_PROGRAM(shell, ["sh", "-c", WRAPPER], env=environment, **pipes)
    answer, number = Answer(), 1
    while shell.stdout.readline():
        while number in preparations:
            if number not in sessions:
                preparations[number](site)
            number += 1
        if (address := folder / "address").exists():
            (folder / "mail").write_bytes(mail_to(address.read_text()).encode())
            address.unlink()
        else:
            answer = answer_curl(site, folder)
            site.statuses[number], number = answer.status, number + 1
        shell.stdin.write(b"\n")
    if shell.wait():
        answer.error = (folder / "errors").read_text(errors="replace").strip().rpartition("\n")[2] or "it failed"
    answer.statuses = site.statuses
    return answer


def rehearse(
    case: RegressionCase, kind: type[Site], lead_in: Callable[[Any], None], run: Callable[[Site], Answer]
) -> dict[str, Any]:
    """The proof is played directly too, so that a fault of the script's is told from one of the set-up's."""
    site = deployed(case, kind)
    site.rest()
    files = SavedFiles()

    def directly(text: str) -> Trial:
        started(site.application)
        lead_in(site)
        return attempt(case, site, text)

    def by_script() -> Trial:
        started(site.application)
        return attempt(dataclasses.replace(case, send=lambda site, _: run(site)), site, "")

    return {
        # First, since a check learns from it what is usual.
        "ordinary": dataclasses.asdict(apart(case, site, files, lambda: directly(case.ordinary[0]))),
        "directly": dataclasses.asdict(apart(case, site, files, lambda: directly(case.proof))),
        "by_script": dataclasses.asdict(apart(case, site, files, by_script)),
        "csrf_cookie": site.csrf_cookie,
    }
