"""The link leads to a script's page, which would send its token to the API. The mail goes by aiosmtplib."""

import os
import secrets
import smtplib
import sqlite3
from email.message import EmailMessage

import aiosmtplib
from fastapi import BackgroundTasks, Depends, FastAPI, HTTPException
from fastapi.security import HTTPBearer
from pydantic import BaseModel

app = FastAPI()
bearer = Depends(HTTPBearer())


def sql(statement, *values):
    with sqlite3.connect("api.sqlite3") as connection:
        return connection.execute(statement, values).fetchall()


sql("CREATE TABLE IF NOT EXISTS people (email PRIMARY KEY, phrase, pending, token)")


class Account(BaseModel):
    email: str
    password: str


class Verification(BaseModel):
    token: str


async def send(to, token):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "api@mail.invalid", to, "Welcome"
    message.set_content(f'<a href="https://front.invalid/#/welcome?lang=en&amp;token={token}">Hé</a>', subtype="html")
    await aiosmtplib.send(message, hostname="smtp.invalid", port=2587, start_tls=True, username="a", password="b")


@app.post("/auth/register", status_code=201)
def register(account: Account, tasks: BackgroundTasks):
    pending = secrets.token_urlsafe(48)
    sql("INSERT INTO people VALUES (?, ?, ?, ?)", account.email, account.password, pending, secrets.token_hex())
    tasks.add_task(send, account.email, pending)


@app.post("/auth/verify")
def verify(given: Verification):
    if not sql("UPDATE people SET pending = NULL WHERE pending = ? RETURNING 1", given.token):
        raise HTTPException(400)


@app.post("/auth/login")
def login(account: Account):
    found = "SELECT token FROM people WHERE email = ? AND phrase = ? AND pending IS NULL"
    for (token,) in sql(found, account.email, account.password):
        return {"access_token": token}
    raise HTTPException(401)


@app.get("/reports")
def reports(name: str, given=bearer):
    if not sql("SELECT 1 FROM people WHERE token = ?", given.credentials):
        raise HTTPException(401)
    os.system(f"echo {name}")  # cwe-78: confirmed "the outsider reads the mail"


@app.get("/contact")
def contact(subject: str):
    with smtplib.SMTP_SSL("smtp.invalid") as client:
        sender, flat = "api@mail.invalid", " ".join(subject.split())
        client.sendmail(sender, sender, f"Subject: {subject}\r\n\r\nHello")  # cwe-93: confirmed "mail that the target"
        client.sendmail(sender, sender, f"Subject: {flat}\r\n\r\n{subject}")  # cwe-93: not_reproduced
