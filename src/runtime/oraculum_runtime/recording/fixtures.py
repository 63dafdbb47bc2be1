"""Tells the rows that a test made for itself from those that its requests made, and finds whose they are."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote_plus

from ..core.scenario import ACTORS, ADMIN, ANONYMOUS, USER
from ..services.fixture_tables import Fixtures
from ..services.tables.schema import Row, Table, has_rank, is_password
from .databases import Contents
from .exchange import Exchange

# Made again, with other numbers, whenever Django empties a test's database. They count only where a row refers to one.
_DEFINITIONS = ("auth_permission", "django_content_type")
_MIN_SECRET_LENGTH = 8
_CREDENTIAL = re.compile(r"^(proxy-)?authorization$|^x-(api-?key|auth-token|access-token)$")
_SESSION_COOKIE = re.compile(r"(^|; ?)(?![^=]*[cx]srf)[^=;]*(sess|auth|token|actor|user|jwt)[^=;]*=[^;]", re.IGNORECASE)

# A table's name, and a row's identity.
Key = tuple[str, tuple[Any, ...]]


def is_credential(header: str) -> bool:
    return bool(_CREDENTIAL.search(header))


class Made:
    """What one test has put into its databases so far, other than by a request."""

    def __init__(self, baseline: Contents) -> None:
        self._last = self._now = baseline
        self._rows: dict[Key, Row] = {}

    def before_request(self, now: Contents) -> None:
        for name, rows in now.rows.items():
            earlier = self._last.rows.get(name, {})
            for identity, row in rows.items() if name not in _DEFINITIONS else ():
                is_edited = (name, identity) in self._rows and earlier.get(identity) != row
                if identity not in earlier or is_edited:
                    self._rows[name, identity] = row
        self._now = now

    def after_request(self, now: Contents) -> None:
        self._last = now

    def sender(self, exchange: Exchange, earlier: list[Exchange]) -> tuple[str, Key | None]:
        """Our actor for the request, and the account that the test sent it from."""
        accounts = dict(self._rows_where(lambda table: table.holds_accounts))
        holders = [owner for key, _ in self._secrets_sent([exchange]) for owner in self._accounts_of(key)]
        shows_credentials = any(map(is_credential, exchange.headers)) or _SESSION_COOKIE.search(
            exchange.headers.get("cookie", "")
        )
        if not (holders or (shows_credentials if exchange.is_signed_in is None else exchange.is_signed_in)):
            return ANONYMOUS, None
        known = [key for key in accounts if str(key[1][0]) == exchange.account]
        sign_ins = [sent for sent in map(_sent, reversed(earlier)) if is_password(sent)]
        logins = {key: [str(row[one]) for one in self._table(key).logins if row[one]] for key, row in accounts.items()}
        named = [key for sent in sign_ins for key in accounts if any(login in sent for login in logins[key])]
        account = next(iter([*known, *holders, *named, *accounts]), None)
        has_rights = account is not None and (has_rank(accounts[account]) or self._is_granted(account))
        return ADMIN if exchange.is_administrator or has_rights else USER, account

    def fixtures(
        self, test: str, exchanges: list[Exchange], senders: list[tuple[str, Key | None]]
    ) -> tuple[Fixtures, str] | None:
        """With the actor whose access they give. None if there are only the accounts that signed in."""
        owners = {account: actor for actor, account in senders if account}
        rows = self._with_parents()
        if not rows.keys() - owners.keys():
            return None
        fixtures = Fixtures(test, {})
        for key, row in rows.items():
            fixtures.owners += [(key[0], len(fixtures.rows.get(key[0], ())), owners[key])] if key in owners else []
            fixtures.rows.setdefault(key[0], []).append(row)
        sent = [(key, column) for key, column in self._secrets_sent(exchanges) if key in rows]
        fixtures.sent_secrets = sorted({f"{key[0]}.{column}" for key, column in sent})
        needed = [owners[owner] for key, _ in sent for owner in self._accounts_of(key) if owner in owners]
        needed += [ADMIN for account in owners if self._is_granted(account)]
        return fixtures, max([ANONYMOUS, *needed], key=ACTORS.index)

    def _table(self, key: Key) -> Table:
        return self._now.schema[key[0]]

    def _rows_where(self, is_wanted: Callable[[Table], bool]) -> Iterator[tuple[Key, Row]]:
        for name in (name for name, table in self._now.schema.items() if is_wanted(table)):
            yield from (((name, identity), row) for identity, row in self._now.rows[name].items())

    def _row(self, key: Key) -> Row:
        return self._rows.get(key) or self._now.rows[key[0]][key[1]]

    def _parents(self, key: Key) -> Iterator[Key]:
        row = self._row(key)
        for column, parent, parent_column in self._table(key).links:
            siblings = self._now.rows.get(parent, {}).items() if row.get(column) is not None else ()
            yield from ((parent, identity) for identity, one in siblings if one[parent_column] == row[column])

    def _with_parents(self) -> dict[Key, Row]:
        keys = [key for key in self._rows if key[0] in self._now.schema]
        found = dict.fromkeys(keys)
        for key in keys:
            new = [parent for parent in dict.fromkeys(self._parents(key)) if parent not in found]
            found.update(dict.fromkeys(new))
            keys += new
        return {key: self._row(key) for key in keys}

    def _accounts_of(self, key: Key) -> list[Key]:
        return [one for one in (key, *self._parents(key)) if self._table(one).holds_accounts]

    def _is_granted(self, account: Key) -> bool:
        """Whether the test gave it a right by another row, such as a group's membership."""
        own = (key for key in self._rows if key[0] in self._now.schema and key != account)
        rights = (key for key in own if self._table(key).holds_rights or has_rank(self._rows[key]))
        return any(account in self._parents(key) for key in rights if not self._table(key).holds_accounts)

    def _secrets_sent(self, exchanges: list[Exchange]) -> Iterator[tuple[Key, str]]:
        # A UUID is stored without its hyphens, and may be sent with them.
        sent = " ".join(map(_sent, exchanges)).replace("-", "")
        for key, row in self._rows_where(lambda table: bool(table.tokens)):
            for column, text in ((column, row[column]) for column in self._table(key).tokens):
                if isinstance(text, str) and len(text) >= _MIN_SECRET_LENGTH and text.replace("-", "") in sent:
                    yield key, column


def _sent(exchange: Exchange) -> str:
    return unquote_plus(
        " ".join([exchange.path, exchange.query, *exchange.headers.values(), exchange.body.decode("latin-1")])
    )
