from shed import views  # noqa: F401
from shed.core import app, rows

if __name__ == "__main__":
    rows.execute("CREATE TABLE seeds (kind text)")
    app.run()
