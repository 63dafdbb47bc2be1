"""No page adds a row. Any poster will do, but only the tests know what a valid plate holds."""

import json
import subprocess

import asyncpg
from fastapi import Depends, FastAPI, HTTPException

ADDRESS = "postgresql://printer@db.invalid/printing"

app = FastAPI()


async def database():
    connection = await asyncpg.connect(ADDRESS)
    try:
        yield connection
    finally:
        await connection.close()


Database = Depends(database)


@app.get("/posters/{number}")
async def poster(number: int, caption: str, db=Database):
    query = "SELECT 1 FROM posters JOIN presses ON press = presses.id WHERE posters.id = $1 AND stage = 'published'"
    if not await db.fetchval(query, number):
        raise HTTPException(404)
    return subprocess.getoutput("echo " + caption)  # cwe-78: proved "each table has a row"


async def plate_named(slug, db):
    plate = await db.fetchrow("SELECT inks, layout FROM plates WHERE slug = $1", slug)
    if not plate or json.loads(plate["layout"]).get("passes") != len(plate["inks"]):
        raise HTTPException(404)


@app.get("/plates/{slug}/proof")
async def proof(slug: str, note: str, db=Database):
    await plate_named(slug, db)
    return subprocess.getoutput("echo " + note)  # cwe-78: proved "makes, in plates"


@app.get("/plates/{slug}/raw")
async def raw(slug: str, note: str, db=Database):
    await plate_named(slug, db)
    if not await db.fetchval("SELECT count(*) FROM settings"):
        raise HTTPException(403)
    return subprocess.getoutput("echo " + note)  # cwe-78: not_reached
