"""Draws the first table of docs/benchmarks.md. Usage: chart.py benchmarks.md > ratios.svg"""

import re
import sys
from html import escape
from pathlib import Path

ROW = re.compile(r"^\| (\S+) +\|[^|]+\|[^|]+\| ([\d.]+)x +\|[^|]+\| ([\d.]+)x ([a-z ]+?) +\|", re.M)
COLOURS = {"met": "#2a7f62", "at floor": "#3b6ea8", "missed": "#c4572f"}
LEFT, TOP, LINE, UNIT, LONGEST = 130, 44, 20, 80, 6


def bar(index: int, name: str, ratio: str, target: str, verdict: str) -> str:
    """One that is too long for the scale ends at its edge."""
    y = TOP + index * LINE
    length, mark = (UNIT * min(float(x), LONGEST) for x in (ratio, target))
    return (
        f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">{escape(name)}</text>'
        f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="15" fill="{COLOURS[verdict]}"/>'
        f'<path d="M{LEFT + mark:.0f} {y - 1}v17" stroke="#000" stroke-width="2"/>'
        f'<text x="{LEFT + UNIT * LONGEST + 10}" y="{y + 12}">{ratio}x, {verdict}</text>'
    )


def chart(page: str) -> str:
    table = page[page.index("| workload") :].split("\n\n")[0]
    rows = ROW.findall(table)
    width, height = LEFT + UNIT * LONGEST + 120, TOP + LINE * len(rows) + 10
    scale = [
        f'<path d="M{LEFT + UNIT * times} {TOP - 4}V{height - 10}" stroke="#ccc"/>'
        f'<text x="{LEFT + UNIT * times}" y="{TOP - 8}" text-anchor="middle">{times}x</text>'
        for times in range(1, LONGEST + 1)
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            'font-family="sans-serif" font-size="12">',
            f'<rect width="{width}" height="{height}" fill="#fff"/>',
            f'<text x="{LEFT}" y="16" font-weight="bold">Speed over the fastest PyTorch, '
            "on two cores. A black mark is the target.</text>",
            *scale,
            *(bar(index, *row) for index, row in enumerate(rows)),
            "</svg>",
        ]
    )


if __name__ == "__main__":
    print(chart(Path(sys.argv[1]).read_text("utf-8")))
