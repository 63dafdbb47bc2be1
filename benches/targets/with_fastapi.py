import sqlite3

from fastapi import FastAPI

app = FastAPI()
database = sqlite3.connect(":memory:", check_same_thread=False)
database.execute("CREATE TABLE books (title)")


@app.get("/search")
async def search(title: str = "") -> int:
    rows = database.execute("SELECT title FROM books WHERE title = '" + title.replace("'", "''") + "'").fetchall()
    return len(rows)
