import sqlite3

database = sqlite3.connect(":memory:", check_same_thread=False)
database.execute("CREATE TABLE books (title)")


def search(title: str) -> int:
    rows = database.execute("SELECT title FROM books WHERE title = '" + title.replace("'", "''") + "'").fetchall()
    return len(rows)
