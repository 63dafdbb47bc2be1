import sqlalchemy as sa

from shop.store import engine

with engine.begin() as connection:
    connection.execute(sa.text("INSERT INTO shelves (name) VALUES ('front')"))
