"""Stands in for an LDAP server with ldap3's own in-memory one."""

from __future__ import annotations

import inspect
from typing import Any

from ..hooks import state


def patch(ldap3: Any) -> None:
    connect = ldap3.Connection.__init__
    signature = inspect.signature(connect)

    def __init__(*args: Any, **kwargs: Any) -> None:
        given = signature.bind(*args, **kwargs).arguments
        if given.get("client_strategy") in (ldap3.MOCK_SYNC, ldap3.MOCK_ASYNC):
            connect(*args, **kwargs)
            return
        state.seen.assume("the LDAP server is a stand-in that accepts the bind and holds no entries")
        connect(given["self"], given["server"], client_strategy=ldap3.MOCK_SYNC)
        given["self"].bind()

    ldap3.Connection.__init__ = __init__
