"""Stands in for MongoDB with mongomock."""

from __future__ import annotations

import copy
import functools
from typing import Any

from ..hooks import state
from . import server_checks

_ASSUMPTION = "MongoDB is a stand-in that starts empty"

# What clients ask of a server before they use it. mongomock answers only `ping`.
_BUILD = {"version": "7.0.0", "versionArray": [7, 0, 0, 0], "ok": 1.0}
_ROLE = {"ismaster": True, "isWritablePrimary": True, "maxWireVersion": 21, "ok": 1.0}
_REPLIES: dict[str, dict[str, Any]] = {"buildinfo": _BUILD, "serverstatus": _BUILD, "ismaster": _ROLE, "hello": _ROLE}

_server: Any = None
_snapshot: dict[tuple[str, str], Any] = {}


def patch_pymongo(pymongo: Any) -> None:
    global _server
    import mongomock

    _server = mongomock.store.ServerStore()
    count = mongomock.collection.Collection._iter_documents

    @functools.wraps(count)
    def iterate(*args: Any, **kwargs: Any) -> Any:
        state.seen.assume(_ASSUMPTION)
        state.seen.opened_database = True
        return count(*args, **kwargs)

    class MongoClient(mongomock.MongoClient):  # type: ignore[misc]
        def __init__(self, host: Any = None, *_: Any, **__: Any) -> None:
            address = host.replace("mongodb+srv:", "mongodb:") if isinstance(host, str) else None
            super().__init__(address, _store=_server)

    run_command = mongomock.database.Database.command

    def command(database: Any, given: Any, *_: Any, **options: Any) -> Any:
        name = given if isinstance(given, str) else next(iter(given), "")
        return _REPLIES.get(name.lower()) or run_command(database, given, **options)

    insert = mongomock.collection.Collection._insert

    def note_and_insert(collection: Any, data: Any, *args: Any, **kwargs: Any) -> Any:
        server_checks.note_document(data)
        return insert(collection, data, *args, **kwargs)

    mongomock.collection.Collection._insert = note_and_insert
    mongomock.database.Database.command = command
    mongomock.collection.Collection._iter_documents = iterate
    pymongo.MongoClient = MongoClient


def patch_motor(motor: Any) -> None:
    import mongomock_motor
    import pymongo

    motor.AsyncIOMotorClient = lambda *args, **_: mongomock_motor.AsyncMongoMockClient(
        mock_mongo_client=pymongo.MongoClient(*args[:1])
    )


def patch_flask_pymongo(extension: Any) -> None:
    import pymongo

    extension.MongoClient = pymongo.MongoClient


def _collections() -> dict[tuple[str, str], Any]:
    databases = _server._databases.items() if _server else ()
    return {(name, inner): one for name, database in databases for inner, one in database._collections.items()}


def snapshot() -> Any:
    global _snapshot
    _snapshot = {key: copy.deepcopy(one._documents) for key, one in _collections().items()}
    return _snapshot


def load(saved: Any) -> None:
    global _snapshot
    _snapshot = saved
    restore()


def content() -> str:
    return repr([list(one._documents.values()) for one in _collections().values()])


def growth() -> int | None:
    pairs = [(one._documents, _snapshot.get(key, {})) for key, one in _collections().items()]
    return sum(len(now) - len(then) for now, then in pairs) if any(now != then for now, then in pairs) else None


def restore() -> bool:
    if _server is None:
        return False
    changed = {key: one for key, one in _collections().items() if one._documents != _snapshot.get(key, {})}
    for key, collection in changed.items():
        collection._documents.clear()
        collection._documents.update(copy.deepcopy(_snapshot.get(key, {})))
    return bool(changed)
