"""Template injection."""

from __future__ import annotations

from typing import Any

from ..case import MARKER, Check


class TemplateCheck(Check):
    """Asks Jinja's parser whether the marker became a variable. A sandboxed environment may take any template."""

    variants = ("{{" + MARKER + "}}", "{%if " + MARKER + "%}{%endif%}", f"'~{MARKER}~'", f'"~{MARKER}~"')

    def install(self) -> None:
        from jinja2 import Environment, nodes

        compile_template = Environment.compile

        def watched(environment: Environment, source: Any, *more: Any, **options: Any) -> Any:
            if isinstance(source, str) and not environment.sandboxed:
                if any(node.name == MARKER for node in environment.parse(source).find_all(nodes.Name)):
                    self.noted.append(f"it became template code in {source[:200]!r}")
            return compile_template(environment, source, *more, **options)

        Environment.compile = watched  # type: ignore[assignment,method-assign]
