import os
import re

import psycopg
from email_validator import validate_email
from flask import Flask, request

app = Flask(__name__)
ADDRESS = "host=db.invalid dbname=post"


@app.post("/parcels")
def add():
    validate_email(request.form["email"], check_deliverability=False)
    values = [request.form["port"], request.form["speed"], request.form["note"]]
    try:
        with psycopg.connect(ADDRESS) as connection:
            connection.execute("INSERT INTO parcels VALUES (%s, %s, %s)", values)
    except psycopg.Error:
        return "refused", 400
    return "", 201


@app.get("/labels")
def labels():
    with psycopg.connect(ADDRESS) as connection:
        for port, note in connection.execute("SELECT port_code, note FROM parcels"):
            os.system(f"route {port}")  # cwe-78: not_confirmed
            os.system(f"label {note}")  # cwe-78: confirmed
    return ""


@app.get("/search")
def search():
    if request.args.get("repeat") == "never":
        return []
    text = request.args["q"]
    terms = [text[1:-1]] if text[:1] == text[-1:] == '"' else re.findall(r"\w+", text)
    query = "SELECT note FROM parcels WHERE " + " OR ".join(f"note ILIKE '{term}'" for term in terms)
    with psycopg.connect(ADDRESS) as connection:
        return connection.execute(query).fetchall()  # cwe-89: confirmed "through query `q`"
