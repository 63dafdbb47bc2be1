"""Reads a shell script for the commands that it would run. Nothing is run, and every program is taken to succeed."""

from __future__ import annotations

import fnmatch
import re
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from .launch import WRITE, Command

_VARIABLE = re.compile(r"\$(?:\{(\w+|[@*#])(?:(:?[-=+?])((?:[^{}]|\{[^{}]*\})*)|[^{}]*)\}|([A-Za-z_]\w*|[\d@*#]))")
_OWN_FOLDER = re.compile(r"dirname|\bpwd\b")
_ALL_ARGUMENTS = ('"$@"', "$@", '"${@}"', "$*")
_WHOLE_ARRAY = re.compile(r'"?\$\{(\w+)\[[@*]\]\}"?')
_MAX_DEPTH = 12


class _Exit(Exception):
    pass


class _Return(Exception):
    pass


class _Break(Exception):
    pass


class _Continue(Exception):
    pass


def expand(text: str, variables: dict[str, str]) -> str:
    def value_of(match: re.Match[str]) -> str:
        name, operator = match[1] or match[4], match[2] or ""
        value = variables.get(name)
        is_set = bool(value) if operator.startswith(":") else value is not None
        if operator.endswith("+"):
            return expand(match[3], variables).strip("\"'") if is_set else ""
        if operator.endswith(("-", "=")) and not is_set:
            value = expand(match[3], variables).strip("\"'")
            if operator.endswith("="):
                variables[name] = value
        return value or ""

    return _VARIABLE.sub(value_of, text)


class Shell:
    """`on_command` hears each program. `exists` answers tests of files, given a path and the working folder."""

    def __init__(
        self, start: Command, on_command: Callable[[Command], None], exists: Callable[[str, str], bool]
    ) -> None:
        self._folder, self._exported = start.folder, set(start.environment)
        self._variables = dict(start.environment)
        self._arrays: dict[str, list[str]] = {}
        self._arguments = start.words
        self._on_command, self._exists = on_command, exists
        self._functions: dict[str, Any] = {}
        self._depth = 0

    def read(self, script: str) -> None:
        import tree_sitter
        import tree_sitter_bash

        parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
        try:
            self._run(parser.parse(script.encode()).root_node)
        except (_Exit, _Return, _Break, _Continue):
            return

    def _run(self, node: Any) -> bool:
        handler = getattr(self, f"_{node.type}", None)
        return bool(handler(node)) if handler else self._run_all(node.named_children)

    def _run_all(self, nodes: list[Any]) -> bool:
        return [True, *(self._run(node) for node in nodes if node.type != "comment")][-1]

    def _scope(self) -> dict[str, str]:
        given = {str(number): word for number, word in enumerate(self._arguments)}
        rest = " ".join(self._arguments[1:])
        self._variables.update({**dict.fromkeys("123456789", ""), **given, "@": rest, "*": rest})
        self._variables.update({"#": str(len(self._arguments) - 1), "PWD": self._folder or "."})
        return self._variables

    def _text(self, node: Any) -> str:
        text: str = node.text.decode()
        if node.type == "raw_string":
            return text[1:-1]
        if node.type == "command_substitution":
            return "." if _OWN_FOLDER.search(text) else ""
        if node.type in ("concatenation", "command_name"):
            return "".join(map(self._text, node.children))
        for inner in (child for child in node.children if child.type == "command_substitution"):
            text = text.replace(inner.text.decode(), self._text(inner))
        return expand(text[1:-1].replace('\\"', '"') if node.type == "string" else text, self._scope())

    def _words(self, nodes: list[Any]) -> Iterator[str]:
        for node in nodes:
            if node.text.decode() in _ALL_ARGUMENTS:
                yield from self._arguments[1:]
            elif array := _WHOLE_ARRAY.fullmatch(node.text.decode()):
                yield from self._arrays.get(array[1], ())
            elif node.text.startswith(b"$"):
                yield from self._text(node).split()
            else:
                yield self._text(node)

    def _assigned(self, node: Any) -> tuple[str, str]:
        value = node.child_by_field_name("value")
        return node.child_by_field_name("name").text.decode(), self._text(value) if value else ""

    def _variable_assignment(self, node: Any) -> bool:
        (name, text), value = self._assigned(node), node.child_by_field_name("value")
        appends = any(child.type == "+=" for child in node.children)
        if value is not None and value.type == "array":
            words = self._words([child for child in value.named_children if child.type != "comment"])
            self._arrays[name] = [*(self._arrays.get(name, ()) if appends else ()), *words]
        else:
            self._variables[name] = self._variables.get(name, "") + text if appends else text
        return True

    def _declaration_command(self, node: Any) -> bool:
        self._run_all(node.named_children)
        if node.text.startswith(b"export"):
            self._exported.update(child.text.decode().partition("=")[0] for child in node.named_children)
        return True

    def _function_definition(self, node: Any) -> bool:
        self._functions[node.child_by_field_name("name").text.decode()] = node.child_by_field_name("body")
        return True

    def _list(self, node: Any) -> bool:
        first, operator, second = [child for child in node.children if child.type != "comment"][:3]
        status = self._run(first)
        return self._run(second) if status == (operator.type == "&&") else status

    def _negated_command(self, node: Any) -> bool:
        return not self._run_all(node.named_children)

    def _while_statement(self, _node: Any) -> bool:
        """Such a loop waits for a service, or reads options."""
        return True

    def _for_statement(self, node: Any) -> bool:
        listed = node.children_by_field_name("value")
        for word in list(self._words(listed)) if listed else self._arguments[1:]:
            self._variables[node.child_by_field_name("variable").text.decode()] = word
            try:
                self._run(node.child_by_field_name("body"))
            except _Continue:
                continue
            except _Break:
                break
        return True

    def _if_statement(self, node: Any) -> bool:
        then = next((child.start_byte for child in node.children if child.type == "then"), 0)
        others = [child for child in node.named_children if child.type in ("elif_clause", "else_clause")]
        own = [child for child in node.named_children if child not in others]
        if self._run_all([child for child in own if child.start_byte < then]):
            self._run_all([child for child in own if child.start_byte > then])
            return True
        return any(self._if_statement(other) for other in others) or node.type == "if_statement"

    def _case_statement(self, node: Any) -> bool:
        value = self._text(node.child_by_field_name("value"))
        for item in (child for child in node.named_children if child.type == "case_item"):
            patterns = item.children_by_field_name("value")
            if any(fnmatch.fnmatchcase(value, self._text(pattern)) for pattern in patterns):
                return self._run_all([child for child in item.named_children if child not in patterns])
        return True

    def _test_command(self, node: Any) -> bool:
        try:
            words = shlex.split(node.text.decode().strip("[]"))
        except ValueError:
            return False
        return self._holds([expand(word, self._scope()) for word in words])

    def _holds(self, words: list[str]) -> bool:
        for joint, combine in (("||", any), ("-o", any), ("&&", all), ("-a", all)):
            if joint in words[1:]:
                at = words.index(joint, 1)
                return combine([self._holds(words[:at]), self._holds(words[at + 1 :])])
        if words[:1] == ["!"]:
            return not self._holds(words[1:])
        if len(words) == 2:
            by_text = {"-z": not words[1], "-n": bool(words[1]), "-v": words[1] in self._variables}
            return by_text.get(words[0], bool(words[1]) and self._exists(words[1], self._folder))
        if len(words) == 3 and words[1] in ("=", "==", "!=", "-eq", "-ne"):
            return fnmatch.fnmatchcase(words[0], words[2]) != (words[1] in ("!=", "-ne"))
        return len(words) == 1 and bool(words[0])

    def _redirected_statement(self, node: Any) -> bool:
        body = node.child_by_field_name("body")
        parts = [inner for child in node.children_by_field_name("redirect") for inner in (child, *child.children)]
        files = [part.child_by_field_name("destination") for part in parts if part.text.startswith(b"> ")]
        texts = [part.text.decode() for part in parts if part.type == "heredoc_body"]
        if body is not None and body.text == b"cat" and texts and files and files[0]:
            self._emit([WRITE, self._text(files[0]), expand(texts[0], self._scope())], {})
            return True
        return body is None or self._run(body)

    def _command(self, node: Any) -> bool:
        own = dict(self._assigned(child) for child in node.children if child.type == "variable_assignment")
        words = list(self._words([node.child_by_field_name("name"), *node.children_by_field_name("argument")]))
        name = words[0] if words else ""
        if name in ("exit", "return"):
            # A script that gives up here lacks something that a repair may supply.
            if words[1:] in ([], ["0"]):
                raise _Exit if name == "exit" else _Return
        elif name in ("break", "continue"):
            raise _Break if name == "break" else _Continue
        elif name == "cd" and words[1:]:
            self._folder = words[1] if words[1].startswith("/") else f"{self._folder or '.'}/{words[1]}"
        elif name == "shift":
            self._arguments = self._arguments[:1] + self._arguments[2:]
        elif name == "set" and words[1:2] == ["--"]:
            self._arguments = self._arguments[:1] + words[2:]
        elif name in ("test", "false"):
            return self._holds(words[1:])
        elif name in self._functions:
            return self._call(self._functions[name], words)
        elif words:
            self._emit(words, own)
            if name == "exec" and words[1:]:
                raise _Exit
        return True

    def _call(self, body: Any, words: list[str]) -> bool:
        outer, self._arguments = self._arguments, words
        self._depth += 1
        try:
            return self._depth > _MAX_DEPTH or self._run(body)
        except _Return:
            return True
        finally:
            self._arguments = outer
            self._depth -= 1

    def _emit(self, words: list[str], own: dict[str, str]) -> None:
        exported = {name: self._variables[name] for name in sorted(self._exported) if name in self._variables}
        self._on_command(Command(words, self._folder, {**exported, **own}))
