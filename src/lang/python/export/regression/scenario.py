"""Plays a scenario: numbered steps, each by an actor, from the freshly set-up project."""

from __future__ import annotations

import collections
import dataclasses
import functools
import html
import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from .browser import Browser
from .case import Answer, RegressionCase, Trial
from .forks import SavedFiles, in_fork
from .isolation import attempt, load
from .mailbox import catch_mail, mail_to
from .project import make_tables, run_click_command, run_command, run_program
from .web import application_of, is_asgi, request, started

NAMES = {"user": "visitor", "other": "neighbour", "admin": "admin"}
PASSWORD = "Harmless-passphrase-1"


class Site:
    """The application, with what its actors have seen of it."""

    def __init__(self, application: Any, root: str) -> None:
        self.application, self.root = application, root
        self.browsers: dict[str, Browser] = collections.defaultdict(Browser)
        self.replies: dict[int, str] = {}
        self.statuses: dict[int, int | None] = {}
        self.surprise: str | None = None

    @staticmethod
    def install() -> None:
        """Runs before the project's commands and its import."""

    @property
    def csrf_cookie(self) -> str:
        """The cookie that is only compared with a header, so that any client can make the pair up."""
        return ""

    def rest(self) -> None:
        """Closes what a fork must not share."""

    def command(self, words: list[str]) -> None:
        self.rest()
        run_command(words, self.root, functools.partial(run_click_command, self.application))

    def sign_in(self, number: int, actor: str, *, path: str = "", **given: dict[str, str]) -> None:
        """By fixed `cookies` and `headers`, by posting a `form` or a `document`, or both."""
        browser = self.browsers[actor]
        browser.cookies.update(given.pop("cookies", {}))
        browser.headers.update(given.pop("headers", {}))
        if not path:
            return
        page = self.send(number, actor, "GET", path).body
        self.surprise = None
        for name, text in re.findall(r'<input\b(?=[^>]*\sname="([^"]*)")(?=[^>]*\svalue="([^"]*)")', page):
            given.get("form", {}).setdefault(name, html.unescape(text))
        reply = self.send(number, actor, "POST", path, gives=None, **given).body
        if token := re.search(r'"(?:(?:access|auth|id)?_?token|access|jwt|key)": ?"([^"]+)"', reply, re.IGNORECASE):
            browser.headers["Authorization"] = f"Bearer {token[1]}"

    def send(
        self, number: int, actor: str, method: str, path: str, *, gives: int | None = None, **parts: Any
    ) -> Answer:
        """With ordinary input the status must be of the same class as `gives`, or else below 400."""
        browser = self.browsers[actor]
        if method != "GET" and self.csrf_cookie:
            browser.csrf_token = browser.cookies.setdefault(self.csrf_cookie, "a" * 32)
        parts["headers"] = browser.head(method, parts.get("headers", {}))
        answer = request(self.application, method, path, **parts)
        browser.learn(answer)
        head = "".join(f"{name.lower()}: {text}\n" for name, text in answer.headers if name != ":status")
        self.replies[number], self.statuses[number] = f"{head}\n{answer.body}", answer.status
        answer.error, answer.statuses = self.surprise, self.statuses
        status = answer.status or 500
        if status // 100 != gives // 100 if gives else status >= 400:
            self.surprise = self.surprise or f"status {status} at step {number} ({method} {path})"
        return answer

    def read_mail(self, number: int, address: str) -> None:
        self.replies[number] = f"\n{mail_to(address)}"

    def taken(self, number: int, after: str, until: str) -> str:
        """What stands between these in the reply to a step."""
        text = self.replies[number].partition(after)[2].partition(until)[0]
        if not text:
            raise LookupError(self.surprise or f"the reply to step {number} has nothing after {after!r}")
        return html.unescape(text) if after.endswith(('"', "'")) else unquote(text)


def deployed(case: RegressionCase, kind: type[Site]) -> Site:
    root = os.getcwd()
    kind.install()
    catch_mail()
    for folder, words in case.commands:
        run_command(words, os.path.join(root, folder), run_program)
    application = application_of(load(case.entry))
    make_tables(application)
    return kind(application, root)


def apart(case: RegressionCase, site: Site, files: SavedFiles, work: Callable[[], Trial]) -> Trial:
    """Only what the check has learnt outlasts the work."""
    site.rest()
    trial, learnt = in_fork(lambda: (dataclasses.asdict(work()), vars(case.check)))
    files.restore()
    vars(case.check).update(learnt)
    return Trial(**trial)


def in_steps(kind: type[Site], lead_in: Callable[[Any], None]) -> Callable[[RegressionCase], Callable[[str], Trial]]:
    """`lead_in` plays the steps before the one that carries the input."""

    def start(case: RegressionCase) -> Callable[[str], Trial]:
        site = deployed(case, kind)
        # An ASGI application starts threads for its requests, which no fork would have.
        is_shared = not is_asgi(site.application)
        if is_shared:
            lead_in(site)
        site.rest()
        files = SavedFiles()

        def play(text: str) -> Trial:
            if not is_shared:
                started(site.application)
                lead_in(site)
            return attempt(case, site, text)

        return lambda text: apart(case, site, files, lambda: play(text))

    return start
