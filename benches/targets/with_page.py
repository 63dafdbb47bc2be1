import secrets

from flask import Flask, request
from markupsafe import escape

app = Flask(__name__)
BOOKS = "".join(f'<li class="book"><a href="/books/{number}">Book {number}</a></li>' for number in range(100))


@app.get("/search")
def search() -> str:
    title = escape(request.args.get("title", ""))
    form = f'<form><input type="hidden" value="{secrets.token_hex()}"><input name="title" value="{title}"></form>'
    return f"<!doctype html><title>Books</title>{form}<h1>Books like {title}</h1><ul>{BOOKS}</ul>"
