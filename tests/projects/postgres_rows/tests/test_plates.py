"""Nothing is ever committed, so only a test's own connection sees its rows."""

import asyncio
from pathlib import Path

import asyncpg
import httpx
from app import ADDRESS, app, database

PLATE = """INSERT INTO plates (slug, inks, layout) VALUES ('spring-fair', '{cyan,black}', '{"passes": 2}');"""


async def get(path, rows):
    connection = await asyncpg.connect(ADDRESS + "_test")
    app.dependency_overrides[database] = lambda: connection
    try:
        await connection.execute("BEGIN;" + (Path(__file__).parents[1] / "schema.sql").read_text() + rows)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test.invalid") as client:
            return (await client.get(path, params={"note": "first"})).json()
    finally:
        await connection.close()


def test_proof():
    assert asyncio.run(get("/plates/spring-fair/proof", PLATE)) == "first"


def test_raw():
    assert asyncio.run(get("/plates/spring-fair/raw", PLATE + "INSERT INTO settings VALUES ('raw')")) == "first"
