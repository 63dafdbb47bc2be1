"""Names the line that turned a run away, and the check that sent it there."""

from __future__ import annotations

import ast
import functools
import linecache

from ..core import protocol, workspace
from ..core.observation import Observation
from ..drivers.base import Entry
from .coverage import Trace


def describe(trace: Trace, seen: Observation, entry: Entry, last: tuple[str, int] | None) -> protocol.Stop:
    """`last` is the run's last line in the sink's function, if it came there."""
    stop = last or (seen.sinks_task and seen.sinks_task[:2]) or _elsewhere(trace, seen, entry)
    error = seen.sinks_task[2] if seen.sinks_task else seen.error or next(iter(seen.task_troubles.values()), None)
    return {
        "file": workspace.relative(stop[0]) if stop else None,
        "line": stop[1] if stop else None,
        "status": seen.response.code if seen.response else None,
        "error": error and workspace.printable(error),
        "check": check_before(*stop) if stop else None,
        "is_signed_in": entry.is_signed_in,
    }


def sinks_task(seen: Observation, places: list[tuple[str, int]]) -> tuple[str, int, str] | None:
    """The queued task that holds the sink, if it failed or was refused."""
    troubles = {name.rpartition(".")[2]: text for name, text in seen.task_troubles.items()}
    around = ((file, *function) for file, line in places for function in _functions_around(file, line))
    return next(((file, start, troubles[name]) for file, name, start in around if name in troubles), None)


@functools.cache
def _functions_around(file: str, line: int) -> list[tuple[str, int]]:
    functions = (node for node in _nodes_of(file) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)))
    return [(node.name, node.lineno) for node in functions if node.lineno <= line <= (node.end_lineno or 0)]


def _nodes_of(file: str) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse("".join(linecache.getlines(file)))))
    except (SyntaxError, ValueError):
        return []


def _elsewhere(trace: Trace, seen: Observation, entry: Entry) -> tuple[str, int] | None:
    """For a run that never entered the sink's function. The last line to run is often a middleware's way out."""
    if seen.response is None:
        return trace.last_line
    if seen.response.code >= 300:
        refusals = [place for status, place in trace.replies if status == seen.response.code and check_before(*place)]
        if place := next(iter(refusals), trace.last_raise):
            return place
    view = entry.way.rpartition(":")[2]
    return next((place for code, place in trace.last_lines.items() if code.co_name == view), None)


@functools.lru_cache(maxsize=256)
def check_before(file: str, line: int) -> int | None:
    """The line of the innermost condition that the line is in, or is."""
    nodes = _nodes_of(file)
    kinds = (ast.If, ast.Assert, ast.FunctionDef, ast.AsyncFunctionDef)
    around = [node for node in nodes if isinstance(node, kinds) and node.lineno <= line <= (node.end_lineno or 0)]
    innermost = max(around, key=lambda node: node.lineno, default=None)
    if isinstance(innermost, ast.If) and line > (innermost.test.end_lineno or 0):
        # A line that fails by itself was not sent there to turn the run away.
        last = (innermost.body if line <= (innermost.body[-1].end_lineno or 0) else innermost.orelse or innermost.body)[
            -1
        ]
        return innermost.lineno if line >= last.lineno else None
    return innermost.lineno if isinstance(innermost, (ast.If, ast.Assert)) else None
