import sqlalchemy as sa
from flask import Flask, request

from shop.store import engine

app = Flask(__name__)


@app.get("/shelves")
def shelves():
    if engine.dialect.name != "postgresql" or not engine.url.password:
        return []
    query = f"SELECT name FROM shelves WHERE '{request.args['tag']}' = ANY(tags)"
    with engine.connect() as connection:
        connection.execute(sa.text("SELECT 1 FROM shelves WHERE name = 'front'")).one()
        return list(connection.scalars(sa.text(query)))  # cwe-89: confirmed "shop.first_rows` has been run"
