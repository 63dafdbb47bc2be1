"""The stand-in for Redis, through its socket and through redis-py."""

import asyncio
import socket
import sys
import threading
import time
from types import ModuleType

import pytest
import redis as client
from oraculum_runtime.core.observation import Observation
from oraculum_runtime.hooks import state
from oraculum_runtime.services import network, redis, storage


def command(*words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word.encode()) for word in words)


def connected(**options):
    network.install()
    return client.Redis("cache.invalid", decode_responses=True, socket_timeout=20, **options)


def test_a_command_is_answered_once_it_is_whole(source):
    connection, sent = redis.Connection(), command("SET", "a", "b\r\nc") + command("GET", "a")
    assert b"".join(connection.answer(bytes([byte])) for byte in sent) == b"+OK\r\n$4\r\nb\r\nc\r\n"


def test_what_is_no_command_gets_an_error_and_the_connection_goes_on(source):
    answer = redis.Connection().answer
    assert answer(b"hello there\r\n").startswith(b"-ERR")
    assert answer(command("PING")) == b"+PONG\r\n"


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_client_gets_the_right_values_and_no_thread_is_left(source, protocol):
    store = connected(protocol=protocol, password="any")
    store.hset("user", mapping={"name": "ann"})
    store.zadd("scores", {"ann": 1.5, "bob": 1})
    assert (store.hgetall("user"), store.zscore("scores", "ann")) == ({"name": "ann"}, 1.5)
    assert store.pipeline().incr("n").zrange("scores", 0, -1).get("none").execute() == [1, ["bob", "ann"], None]
    with pytest.raises(client.ResponseError, match="WRONGTYPE"):
        store.incr("user")
    assert (state.seen.unfaithful, threading.active_count()) == (None, 1)


def test_an_asyncio_client_is_answered(source):
    async def use():
        store = client.asyncio.Redis(host="cache.invalid")
        await store.rpush("jobs", "a")
        return await store.blpop("jobs"), await store.blpop("jobs")

    network.install()
    assert asyncio.run(use()) == ((b"jobs", b"a"), None)


def test_a_lock_is_released_by_its_script_and_only_by_its_owner(source):
    store = connected()
    lock, other = store.lock("job"), store.lock("job")
    assert lock.acquire(blocking=False) and not other.acquire(blocking=False)
    with pytest.raises(client.exceptions.LockNotOwnedError):
        other.do_release("another token")
    lock.release()
    assert other.acquire(blocking=False)


@pytest.mark.parametrize(("protocol", "mark"), [("2", b"*"), ("3", b">")])
def test_a_subscriber_is_sent_what_another_publishes(source, protocol, mark):
    pushed = []
    subscriber = redis.Connection(pushed.append)
    subscriber.answer(command("HELLO", protocol))
    assert subscriber.answer(command("KEYS", "*")) == b"*0\r\n"
    assert subscriber.answer(command("SUBSCRIBE", "news")).startswith(mark)
    assert redis.Connection().answer(command("PUBLISH", "news", "hi")) == b":1\r\n"
    assert pushed == [mark + command("message", "news", "hi")[1:]]


def test_numbered_databases_are_kept_apart(source):
    first, second = redis.Connection(), redis.Connection()
    second.answer(command("SELECT", "1") + command("SET", "key", "value"))
    assert [one.answer(command("EXISTS", "key")) for one in (first, second)] == [b":0\r\n", b":1\r\n"]


@pytest.mark.parametrize(
    ("before", "change", "read"),
    [
        ("SET k 1", "INCR k", "GET k"),
        ("SET k 1", "EXPIRE k 50", "TTL k"),
        ("SET k 1", "FLUSHALL", "GET k"),
        ("SET k 1", "EVAL redis.call('del','k') 0", "GET k"),
        ("RPUSH k a", "RPUSH k b", "LRANGE k 0 -1"),
        ("HSET k a 1", "HSET k a 2", "HGETALL k"),
        ("SADD k a", "SADD k b", "SCARD k"),
        ("ZADD k 1 a", "ZADD k 0 b", "ZRANGE k 0 -1"),
        ("TS.ADD k 1 1", "TS.ADD k 2 2", "TS.GET k"),
        ("PFADD k a", "PFADD k b", "PFCOUNT k"),
        ("XGROUP CREATE k g 0 MKSTREAM", "XGROUP CREATECONSUMER k g c", "XINFO GROUPS k"),
    ],
)
def test_a_change_is_undone_by_restoring_and_a_read_is_none(source, before, change, read):
    def ask(line):
        return connection.answer(command(*line.split()))

    connection = redis.Connection()
    ask(before)
    storage.snapshot()
    usual = ask(read)
    assert not storage.restore()
    for _ in range(2):
        ask(change)
        assert ask(read) != usual and "(redis)" in storage.growth()
        assert storage.restore()
        assert ask(read) == usual


def test_a_checkpoint_is_returned_to(source):
    store, empty = connected(), storage.snapshot()
    store.hset("user", "name", "ann")
    assert storage.growth() == {"(redis)": 1} and storage.holds("(redis)", {"ann"})
    filled = storage.snapshot()
    storage.load(empty)
    assert store.keys() == []
    storage.load(filled)
    assert store.hgetall("user") == {"name": "ann"}


def test_a_key_ages_only_during_a_call(source):
    store, now = connected(), time.time()
    time.time = lambda: now
    store.set("session", "ann", ex=60)
    storage.snapshot()
    for _ in range(2):
        now += 100
        assert store.ttl("session") == 60
        now += 100
        assert store.get("session") is None
        storage.restore()


@pytest.mark.parametrize("words", [("BF.ADD", "seen", "a"), ("EVAL", "redis.pcall('bf.add', 'seen', 'a')", "0")])
def test_an_unknown_command_puts_the_content_in_doubt_until_it_is_restored(source, words):
    def doubt_after(*words):
        state.seen = Observation()
        answer(command(*words))
        return state.seen.unfaithful

    answer = redis.Connection().answer
    storage.snapshot()
    assert doubt_after(*words) == doubt_after("PING") == "the stand-in for Redis does not know the command BF.ADD"
    storage.restore()
    assert doubt_after("PING") is None


def test_the_targets_own_packages_are_neither_used_nor_replaced(source):
    own = {name: ModuleType(name) for name in ("redis", "fakeredis", "lupa", "sortedcontainers")}
    sys.modules.update(own)
    (source / "fakeredis.py").write_text("raise SystemExit")
    sys.path.insert(0, str(source))
    assert redis.Connection().answer(command("EVAL", "return 7", "0")) == b":7\r\n"
    assert all(sys.modules[name] is module for name, module in own.items())


def test_without_fakeredis_the_connection_is_refused_and_the_reason_given(source):
    network.install()
    sys.path[:] = [folder for folder in sys.path if "site-packages" not in folder]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("cache.invalid", redis.PORT))
    assert "fakeredis is not installed" in state.seen.unfaithful
    assert state.seen.assumptions == redis.assumptions == [state.seen.unfaithful]


def test_nothing_is_loaded_for_a_target_without_redis(source):
    storage.load(storage.snapshot())
    assert (storage.restore(), storage.growth(), redis.prepare.cache_info().misses) == (False, {}, 0)
