from flask import request

from shed.core import app, rows


@app.get("/seeds")
def seeds():
    kind = request.args.get("kind")
    if kind:
        rows.execute(
            "SELECT kind FROM seeds WHERE kind LIKE '" + kind + "%'"  # py/sql-injection: confirmed
        )
    else:
        rows.execute("SELECT kind FROM seeds")
    return {"seeds": rows.fetchall()}
