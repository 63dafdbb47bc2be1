"""The mail server's stand-in, and the steps that read an actor's own mail."""

import asyncio
import smtplib
import socket
import ssl
from email.message import EmailMessage
from types import SimpleNamespace

import pytest
from oraculum_runtime import scenario, step, taken
from oraculum_runtime.core.inputs import Slot, Value
from oraculum_runtime.core.observation import Observation, Response
from oraculum_runtime.core.scenario import Step, from_json, to_json
from oraculum_runtime.drivers import inbox
from oraculum_runtime.drivers.identity import PASSWORD
from oraculum_runtime.drivers.player import as_call, text_of_reply
from oraculum_runtime.hooks import state
from oraculum_runtime.process import patches
from oraculum_runtime.search.mapping.letters import Letter
from oraculum_runtime.search.mapping.visits import Visit
from oraculum_runtime.services import django_mail, mail, network, storage

OWN, OPERATORS = "visitor@mail.invalid", "operator@mail.invalid"
TOKEN = "Ab3.dE_f-9x8y7z6W5v4U"
SMTP = "django.core.mail.backends.smtp.EmailBackend"


def letter(text, to=OWN, **options):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = OPERATORS, to, "Grüße"
    message.set_content(text, **options)
    return message


@pytest.mark.parametrize("mechanism", ["plain", "login"])
@pytest.mark.parametrize("is_at_once", [True, False])
def test_a_client_starts_tls_signs_in_and_sends(source, mechanism, is_at_once):
    patches.install(())
    with smtplib.SMTP("smtp.invalid", 4321, "localhost") as client:
        client.starttls(context=ssl.create_default_context())
        client.ehlo()
        assert not client.has_extn("starttls")
        client.user, client.password = "any", "thing"
        assert client.auth(mechanism, getattr(client, f"auth_{mechanism}"), initial_response_ok=is_at_once)[0] == 235
        for text in ("first", ".\n..two\nQUIT"):
            client.sendmail(OPERATORS, [OWN.upper()], f"Subject: a\n\n{text}")
    assert mail.sent_to(OWN) == [b"Subject: a\r\n\r\nfirst\r\n", b"Subject: a\r\n\r\n.\r\n..two\r\nQUIT\r\n"]


def test_asyncio_starts_tls(source):
    patches.install(())

    async def talk():
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        sock = socket.create_connection(("smtp.invalid", 587))
        transport, protocol = await loop.create_connection(lambda: asyncio.StreamReaderProtocol(reader), sock=sock)
        transport.write(b"STARTTLS\r\n")
        secured = await loop.start_tls(transport, protocol, ssl.create_default_context(), ssl_handshake_timeout=5)
        secured.write(b"NOOP\r\n")
        return [(await reader.readline())[:3] for _ in range(3)]

    assert asyncio.run(talk()) == [b"220", b"220", b"250"]


@pytest.mark.parametrize("size", [1, 1000])
def test_commands_are_answered_however_they_are_cut_and_bad_ones_are_refused(source, size):
    said = [
        ("RCPT TO:<a@mail.invalid>", 503),
        ("\xff", 502),
        ("AUTH", 504),
        ("AUTH LOGIN", 334),
        ("*", 501),
        ("MAIL", 501),
        ("mail from:<> BODY=8BITMIME", 250),
        ("DATA", 503),
        ("RCPT TO:<>", 501),
        ("RCPT TO:<forgotten@mail.invalid>", 250),
        ("RSET", 250),
        ("MAIL FROM:<a@mail.invalid>", 250),
        (f"RCPT TO:<{OWN}>", 250),
        ("DATA", 354),
        ("a\n.\r\nb\r\n.", 250),
    ]
    data, connection = "".join(f"{line}\r\n" for line, _ in said).encode("latin-1"), mail.Connection()
    replies = b"".join(connection.answer(data[at : at + size]) for at in range(0, len(data), size))
    assert [int(line[:3]) for line in replies.splitlines()] == [code for _, code in said]
    assert [one.recipients for one in mail.snapshot()] == [(OWN,)]


@pytest.mark.parametrize(("address", "is_doubted"), [("orqmark@mail.invalid", False), ("a;orqmark b", True)])
def test_input_that_a_real_server_might_refuse_as_an_address_proves_nothing_later(source, address, is_doubted):
    mail.Connection().answer(f"MAIL FROM:<>\r\nRCPT TO:<{address}>\r\n".encode())
    assert bool(state.seen.unfaithful) == is_doubted


def test_the_outbox_returns_to_any_checkpoint(source):
    empty = storage.snapshot()
    mail.deliver([OWN], b"one")
    later = storage.snapshot()
    mail.deliver([OWN], b"two")
    assert (storage.restore(), storage.restore(), mail.sent_to(OWN)) == (True, False, [b"one"])
    storage.load(empty)
    assert mail.sent_to(OWN) == []
    storage.load(later)
    assert mail.sent_to(OWN) == [b"one"]


def test_an_actor_reads_what_the_envelope_sends_to_it_the_newest_first(source):
    mail.deliver([OWN], letter("older " + "é" * 90, cte="quoted-printable").as_bytes())
    mail.deliver([OPERATORS, f"x{OWN}"], letter("not ours").as_bytes())
    mail.deliver([OWN], letter("<b>newer</b>", OPERATORS, subtype="html", cte="base64").as_bytes())
    assert inbox.read("user").body.split() == f"Subject: Grüße <b>newer</b> Subject: Grüße older {'é' * 90}".split()
    assert inbox.read("other").code == inbox.read("admin").code == 404


def test_djangos_backends_end_in_the_outbox_with_no_connection(source):
    patches.install(())
    network.listeners.append(lambda *_: pytest.fail("it connected"))
    settings = SimpleNamespace(EMAIL_BACKEND="provider.Backend")
    for _ in range(2):
        django_mail.adjust(settings)
    assert f"{django_mail.__name__}.Outbox" == settings.EMAIL_BACKEND
    message = SimpleNamespace(recipients=lambda: [f'"{OPERATORS}" <{OWN}>'], message=lambda: letter("text"))
    with django_mail.Outbox(host="ignored.invalid") as backend:
        assert backend.send_messages([message, SimpleNamespace(recipients=list)]) == 1
    assert (len(mail.sent_to(OWN)), mail.sent_to(OPERATORS)) == (1, [])
    assert "`provider.Backend`" in state.seen.assumptions[0]


def test_djangos_mailers_are_each_replaced_but_for_one_that_sends_nothing():
    dummy = {"BACKEND": SMTP.replace("smtp", "dummy")}
    settings = SimpleNamespace(MAILERS={"default": {"OPTIONS": {"host": "smtp.invalid"}}, "off": dummy})
    django_mail.adjust(settings)
    assert (settings.MAILERS["default"]["OPTIONS"], settings.MAILERS["off"]) == ({"replaced": SMTP}, dummy)


@pytest.mark.parametrize(
    "text",
    [
        "Open https://site.invalid/#/verify/{}.\nThanks",
        "(https://site.invalid/v?lang=en&token={})",
        '<a style="color:#333333" href="https://site.invalid/v?a=1&amp;key={}&amp;b=2">Go</a>',
        "https://site.invalid/unsubscribe/1234567890abcdefgh\nYour key is {}, for a day",
    ],
)
def test_a_secret_is_found_again_in_another_runs_mail(text):
    visit = Visit(inbox.reading("user"), Response("200", [], text.format(TOKEN) + "\n"))
    world = SimpleNamespace(visitor=SimpleNamespace(visit=lambda _: visit), remember=lambda *_: None)
    read, where = Letter(world, "user", []), Slot("json", "token")
    assert [one.text for one in read.secrets()] == [TOKEN]
    another = Response("200", [], text.format("x.y-1").replace("site.invalid", "localhost:80") + "\n")
    assert read.put(Step("user", "POST", "/"), where, TOKEN).taken[where].read(text_of_reply(another)) == Value("x.y-1")


def using(actor, number=1, **options):
    return step(actor, "GET", "/use", query={"key": taken(number, after="key=", until="\n")}, **options)


FOUNDERS = step("admin", "MAIL", "founder@mail.invalid", setup=True)


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ([step("user", "MAIL", OPERATORS), using("user")], "only the mail to visitor@"),
        ([step("other", "MAIL", "neighbour@mail.invalid"), using("user")], "only `other` can use"),
        ([FOUNDERS, using("anonymous")], "only `admin` can use"),
        ([FOUNDERS, using("admin")], "only the set-up"),
        ([step("user", "POST", "/apply"), FOUNDERS, using("admin", 2, setup=True)], "only the set-up"),
    ],
)
def test_no_scenario_uses_mail_to_somebody_else(steps, why):
    with pytest.raises(ValueError, match=why):
        scenario(*steps, step("user", "GET", "/"), app="app.py:app")


APPLICATION = """
import secrets, smtplib
from flask import Flask, request
app, keys = Flask(__name__), []
@app.post("/ask")
def ask():
    keys.append(f"{secrets.randbelow(10**6):06}")
    smtplib.SMTP("smtp.invalid", 25, "localhost").sendmail("", request.form["to"], f"\\nkey={keys[-1]}")
    return ""
@app.get("/use")
def use():
    return str(request.args["key"] in keys)
"""


@pytest.mark.parametrize(
    ("asker", "form", "access"),
    [
        ("anonymous", {"to": OWN}, "anonymous"),
        ("user", {"to": OWN, "password": PASSWORD}, "user"),
        ("admin", {"to": OWN}, "admin"),
        ("anonymous", {"to": OPERATORS}, None),
    ],
)
def test_a_mailed_code_needs_the_access_of_whoever_had_it_sent(source, asker, form, access):
    patches.install(())
    (source / "app.py").write_text(APPLICATION)
    steps = [step(asker, "POST", "/ask", form=form), step("user", "MAIL", OWN), using("anonymous", 2)]
    entry = scenario(*steps, app="app.py:app")
    assert to_json(from_json(to_json(entry.steps))) == to_json(entry.steps)
    entry.load()
    entry.prepare(entry.first_case())
    seen = Observation()
    with as_call(seen):
        entry.call(entry.first_case(), seen, describe_request=True)
    if access is None:
        assert "no earlier reply has" in seen.error
    else:
        assert (seen.response.body, seen.access) == ("True", access)
        assert any(one.startswith("the outsider reads the mail") for one in seen.assumptions)
