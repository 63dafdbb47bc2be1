"""SQL injection at shop/views.py:16 (py/sql-injection)."""

import sys

from oraculum_runtime import Harness, Sink, call, oracles, route, slot

entries = [
    route(
        "GET",
        "/search",
        app="shop/views.py:app",
        view="shop/views.py:search",
        slots=[slot("query", "name")],
    ),
]

sink = Sink(
    call("shop/views.py", (16, 11, 16, 75), "db.execute"),
    argument=0,
    keyword="sql",
)

# Fires when the query parses, its tokens differ from the harmless run's, and
# the marker is an operand that the input joined on.
oracle = oracles.Sql(strategy="recorded_call")

harness = Harness(entries, sink, oracle)


def TestOneInput(data: bytes) -> None:
    harness.test_one_input(data)


if __name__ == "__main__":
    import atheris

    atheris.Setup(sys.argv + harness.prepare(), TestOneInput)
    atheris.Fuzz()
