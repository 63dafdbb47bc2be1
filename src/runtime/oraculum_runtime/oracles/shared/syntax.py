"""A thin layer over tree-sitter."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterator
from typing import Any

from ...core.markers import has_marker, is_marker


@functools.cache
def _parser(grammar: str) -> Any:
    from tree_sitter import Language, Parser

    return Parser(Language(importlib.import_module(grammar).language()))


def source_bytes(source: str) -> bytes:
    return source.encode("utf-8", "replace")


def parse(grammar: str, source: str) -> Any | None:
    """The root node, or None if the source has a syntax error."""
    root = _parser(grammar).parse(source_bytes(source)).root_node
    return None if root.has_error else root


def walk(root: Any) -> Iterator[Any]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children))


def text(node: Any) -> str:
    return str(node.text.decode("utf-8", "replace"))


def calls_marker(script: str) -> bool:
    """Whether the JavaScript parses, and calls a function named by the marker."""
    root = parse("tree_sitter_javascript", script) if has_marker(script) else None
    return root is not None and any(
        node.type == "call_expression" and is_marker(text(node.children[0])) for node in walk(root)
    )
