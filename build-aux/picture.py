"""Draw the README's picture: the real program on the demo's recording, as tmux shows it.

usage: picture.py TRACETUI SAMPLES >PICTURE.svg
"""
import html
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

COLUMNS, ROWS = 92, 24
WIDTH, HEIGHT, MARGIN = 9, 18, 8  # of a cell, and around them all
PAPER, INK = "#1c1c1c", "#d0d0d0"
BASIC = "000000 d75f5f 5faf5f d7af5f 5f87d7 af87d7 5fafaf d0d0d0".split()
# What is typed, and the text that shows that it has been acted on.
STEPS = (("", "q quit"), ("/3.50\r", "hit 1 of 1"), ("\r", "Backspace back"))
# Fonts leave seams between these, so they are drawn: left, top, width and height in a cell.
BOXES = {block: (0, 1 - (n + 1) / 8, 1, (n + 1) / 8) for n, block in enumerate("▁▂▃▄▅▆▇█")} | {
    "▏": (0, 0, 0.125, 1), "▌": (0, 0, 0.5, 1), "─": (0, 0.5, 1, 0.06)}


@dataclass(frozen=True)
class Style:
    ink: str = INK
    paper: str = PAPER
    is_bold: bool = False
    is_dim: bool = False


def colour(index: int) -> str:
    """One of xterm's 256."""
    if index < 16:
        return "#" + BASIC[index % 8]
    if index >= 232:
        return "#" + f"{8 + 10 * (index - 232):02x}" * 3
    levels = ((index - 16) // 6**power % 6 for power in (2, 1, 0))
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)


def restyle(style: Style, parameters: str) -> Style:
    codes = iter(int(code or 0) for code in parameters.split(";"))
    for code in codes:
        chosen = colour([next(codes), next(codes)][1] if code in (38, 48) else code % 10)
        if code == 0:
            style = Style()
        elif code in (1, 2, 22):
            style = replace(style, is_bold=code == 1, is_dim=code == 2)
        elif 30 <= code <= 39:
            style = replace(style, ink=INK if code == 39 else chosen)
        elif 40 <= code <= 49:
            style = replace(style, paper=PAPER if code == 49 else chosen)
    return style


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return (f'<rect x="{x * WIDTH:g}" y="{y * HEIGHT:g}" width="{width * WIDTH:g}" '
            f'height="{height * HEIGHT:g}" fill="{fill}"/>')


def shapes_of_run(text: str, x: int, y: int, style: Style) -> Iterator[str]:
    if style.paper != PAPER:
        yield box(x, y, len(text), 1, style.paper)
    blocks = "".join(BOXES)
    for part in re.finditer(rf"([{blocks}])\1*|[^{blocks}\s]+( [^{blocks}\s]+)*", text):
        at, cells = x + part.start(), len(part[0])
        if part[1]:
            left, top, width, height = BOXES[part[1]]
            yield box(at + left, y + top, cells - 1 + width, height, style.ink)
        else:
            look = ' font-weight="bold"' * style.is_bold + ' opacity=".6"' * style.is_dim
            yield (f'<text x="{at * WIDTH}" y="{y * HEIGHT + 14}" textLength="{cells * WIDTH}" '
                   f'fill="{style.ink}"{look}>{html.escape(part[0])}</text>')


def shapes_of(screen: str) -> Iterator[str]:
    style = Style()
    for y, row in enumerate(screen.splitlines()):
        x = 0
        for index, part in enumerate(re.split(r"\x1b\[([\d;]*)m", row)):
            if index % 2:
                style = restyle(style, part)
            elif part:
                yield from shapes_of_run(part, x, y, style)
                x += len(part)


def capture(tracetui: str, place: str) -> str:
    def tmux(*words: str) -> str:
        return subprocess.run(["tmux", "-u", "-S", "socket", "-f", os.devnull, *words], cwd=place,
                              check=True, capture_output=True, encoding="utf-8").stdout

    # A launcher such as pyenv's would add its own processes to the picture.
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    subprocess.run([tracetui, *"record --vars -o orders.db python3 samples/orders.py".split()],
                   cwd=place, check=True, capture_output=True, env={**os.environ, "PATH": path})
    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS),
         f"env -u NO_COLOR TERM=tmux-256color LC_ALL=C.UTF-8 {shlex.quote(tracetui)} orders.db")
    try:
        for keys, sign in STEPS:
            tmux("send-keys", "-l", keys)
            deadline = time.monotonic() + 60
            while sign not in tmux("capture-pane", "-p"):
                if time.monotonic() > deadline:
                    sys.exit(f"picture.py: the screen never showed '{sign}'")
                time.sleep(0.05)
        return tmux("capture-pane", "-p", "-e", "-N")
    finally:
        tmux("kill-server")


def main(tracetui: str, samples: str) -> None:
    with tempfile.TemporaryDirectory() as place:
        os.symlink(os.path.abspath(samples), f"{place}/samples")
        screen = capture(os.path.abspath(tracetui), place)
    width, height = COLUMNS * WIDTH + 2 * MARGIN, ROWS * HEIGHT + 2 * MARGIN
    sys.stdout.buffer.write("\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">',
        f'<rect width="100%" height="100%" rx="6" fill="{PAPER}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" shape-rendering="crispEdges">',
        *shapes_of(screen),
        "</g></svg>\n",
    ]).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
