import os
from contextlib import asynccontextmanager
from pathlib import Path

import asyncpg
import psycopg
from fastapi import FastAPI, Request
from redis.asyncio import Redis


@asynccontextmanager
async def lifespan(app):
    address = "postgres://postgres:word@db.tickets.invalid:25060/postgres?sslmode=require"
    async with asyncpg.create_pool(address, min_size=1, max_size=2) as pool:
        await pool.execute("CREATE TABLE IF NOT EXISTS applied (name text PRIMARY KEY)")
        for path in sorted(Path("migrations").glob("*.sql")):
            if await pool.fetchval("INSERT INTO applied VALUES ($1) ON CONFLICT DO NOTHING RETURNING name", path.name):
                await pool.execute(path.read_text())
        app.state.pool = pool
        app.state.reader = await psycopg.AsyncConnection.connect("host=replica.invalid user=reader dbname=postgres")
        app.state.cache = Redis(host="cache.invalid", port=7001, username="desk", password="word", protocol=3)
        yield


app = FastAPI(lifespan=lifespan)


@app.get("/tickets")
async def tickets(request: Request, subject: str):
    query = f"SELECT id FROM tickets WHERE urgency = $1 AND subject ILIKE '%{subject}%'"
    return len(await request.app.state.pool.fetch(query, "low"))  # cwe-89: confirmed "private server"


@app.get("/labelled")
async def labelled(request: Request, label: str):
    quoted = label.replace("'", "''")
    return len(await request.app.state.pool.fetch(f"SELECT id FROM tickets WHERE labels ? '{quoted}'"))  # cwe-89: held


@app.get("/urgent")
async def urgent(request: Request, urgency: str = "low"):
    await request.app.state.pool.execute("INSERT INTO tickets (subject, urgency) VALUES ('call', $1)", urgency)
    os.system(f"page --{urgency}")  # cwe-78: not_confirmed


@app.get("/first")
async def first(request: Request, subject: str):
    """Each call and each replay finds the partitions and the cache as they started."""
    state = request.app.state
    await state.pool.execute("INSERT INTO tickets (subject) VALUES ($1)", subject)
    if await state.pool.fetchval("SELECT count(*) FROM tickets") == 1 and await state.cache.incr("tickets") == 1:
        os.system(f"celebrate {subject}")  # cwe-78: confirmed


@app.get("/archive")
async def archive(request: Request, subject: str):
    """A probe that does not parse leaves the one connection's transaction failed."""
    reader = request.app.state.reader
    await reader.execute("SELECT count(*) FROM tickets")
    await reader.execute(f"SELECT id FROM tickets WHERE ((subject = '{subject}'))")  # cwe-89: confirmed
