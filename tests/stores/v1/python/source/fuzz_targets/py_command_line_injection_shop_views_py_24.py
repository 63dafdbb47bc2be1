"""Command injection at shop/views.py:24 (py/command-line-injection)."""

import sys

from oraculum_runtime import Harness, Sink, call, oracles, route, slot

entries = [
    route(
        "GET",
        "/label",
        app="shop/views.py:app",
        view="shop/views.py:label",
        slots=[slot("query", "text")],
    ),
]

sink = Sink(call("shop/views.py", (23, 11, 27, 5), "subprocess.run"))

# Fires when the script parses, its tree differs from the harmless run's, and
# the marker is the name of a command.
oracle = oracles.Command(strategy="recorded_call")

harness = Harness(entries, sink, oracle)


def TestOneInput(data: bytes) -> None:
    harness.test_one_input(data)


if __name__ == "__main__":
    import atheris

    atheris.Setup(sys.argv + harness.prepare(), TestOneInput)
    atheris.Fuzz()
