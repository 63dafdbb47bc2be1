#!/usr/bin/env python3
"""Remakes workbench.png: runs the demo in the real workbench under tmux, and draws what is on its screen.

Needs tmux, rsvg-convert and DejaVu Sans Mono (in Debian: tmux, librsvg2-bin, fonts-dejavu-core).
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COLUMNS, ROWS = 160, 40
CELL_WIDTH, CELL_HEIGHT, PADDING = 9, 17, 10
PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Pen:
    ink: str = "#cccccc"
    ground: str = "#000000"
    attributes: frozenset[int] = frozenset()


def changed(pen: Pen, parameters: str) -> Pen:
    """Follows one SGR sequence, as far as a theme of RGB colours uses them."""
    codes = (int(code or 0) for code in re.split("[;:]", parameters))
    for code in codes:
        if code in (38, 48) and next(codes) == 2:
            colour = f"#{next(codes):02x}{next(codes):02x}{next(codes):02x}"
            pen = replace(pen, ink=colour) if code == 38 else replace(pen, ground=colour)
        elif code == 0:
            pen = Pen()
        elif code in (1, 3, 4):
            pen = replace(pen, attributes=pen.attributes | {code})
    return pen


def cells(screen: str) -> Iterator[tuple[int, int, str, Pen]]:
    pen = Pen()
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for parameters, character in re.findall(r"\x1b\[([\d;:]*)m|(.)", line):
            if character:
                yield column, row, character, pen
                column += 1
            else:
                pen = changed(pen, parameters)


def draw(screen: str, picture: Path) -> None:
    placed = list(cells(screen))
    width = (max(column for column, *_ in placed) + 1) * CELL_WIDTH + 2 * PADDING
    height = (placed[-1][1] + 1) * CELL_HEIGHT + 2 * PADDING
    paper = placed[0][3].ground
    grounds, letters = [f'<rect width="{width}" height="{height}" fill="{paper}"/>'], []
    styles = {1: 'font-weight="bold"', 3: 'font-style="italic"', 4: 'text-decoration="underline"'}
    for column, row, character, pen in placed:
        x, y = PADDING + column * CELL_WIDTH, PADDING + row * CELL_HEIGHT
        if pen.ground != paper:
            grounds.append(f'<rect x="{x}" y="{y}" width="{CELL_WIDTH}" height="{CELL_HEIGHT}" fill="{pen.ground}"/>')
        # The font's bold has no line-drawing characters.
        style = "" if "─" <= character <= "╿" else " ".join(styles[code] for code in pen.attributes)
        if character != " ":
            letters.append(f'<text x="{x}" y="{y + 13}" fill="{pen.ink}" {style}>{escape(character)}</text>')
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="DejaVu Sans Mono" '
        f'font-size="14.8" shape-rendering="crispEdges">{"".join(grounds + letters)}</svg>'
    )
    subprocess.run(["rsvg-convert", "--output", picture], input=svg.encode(), check=True)


def photograph(program: Path, theme: str, folder: Path) -> str:
    def tmux(*arguments: str) -> str:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", str(folder / "tmux"), *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout

    def press(keys: list[str], expected: str) -> None:
        tmux("send-keys", *keys)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not re.search(expected, screen := tmux("capture-pane", "-p")):
            if time.monotonic() > deadline:
                raise SystemExit(f"the workbench never showed `{expected}`:\n{screen}")
            time.sleep(0.1)

    (folder / "workbench.toml").write_text(f'theme = "{theme}"\nsort = "scan"\n')
    launch = ["env", "-u", "NO_COLOR", f"ORACULUM_CONFIG_DIR={folder}", str(program), "demo", "--budget", "20"]
    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), *launch, "--output-dir", str(folder / "output"))
    try:
        press([], "Findings 1/")
        press(["A"], "Finished run")
        press(["j", "x", "bound parameter", "Enter"], "Stored")
        press(["g", "L"], "0:08/0:20")
        return tmux("capture-pane", "-p", "-e", "-N")
    finally:
        tmux("kill-server")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--theme", default="dark", choices=["dark", "light", "high-contrast"])
    parser.add_argument("--picture", type=Path, default=Path(__file__).with_name("workbench.png"))
    options = parser.parse_args()
    subprocess.run(["cargo", "build", "--target-dir", "target"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as folder:
        draw(photograph(ROOT / "target/debug/oraculum", options.theme, Path(folder)), options.picture)


if __name__ == "__main__":
    main()
