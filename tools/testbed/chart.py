"""The README's bar chart, as SVG."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from testbed.summary import LABELS, Row
from testbed.system import BenchError
from testbed.units import format_ratio, format_size

# An image cannot know the colour of the page behind it, so each of these has contrast on white and on black.
_INK = "#737c87"
_BARS = {"freshet": "#1f7fe8", "libtorrent-tuned": "#c9821e", "libtorrent": "#8c959f"}

_WIDTH = 820
_MARGIN = 8
_BARS_LEFT = 330
_LONGEST_BAR = 430
_BARS_TOP = 84
_BAR_PITCH = 17
_CASE_GAP = 16
_LEGEND_PITCH = 165
_LARGEST_RATIO = 4  # Longer bars are cut off, or they would dwarf the rest.


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def _box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="13" rx="2" fill="{colour}"/>'


def _heading(contenders: set[str]) -> Iterator[str]:
    title = "Time until every machine has the file, in plain TCP copies (less is better)"
    yield _text(_MARGIN, 20, title, 'font-size="16" font-weight="600"')
    for index, name in enumerate(name for name in _BARS if name in contenders):
        x = _MARGIN + index * _LEGEND_PITCH
        yield _box(x, 35, 13, _BARS[name])
        yield _text(x + 19, 46, LABELS[name])


def _bar(row: Row, y: float, pixels_per_copy: float) -> Iterator[str]:
    ratio, colour = row.ratio, _BARS[row.contender]
    style = f'fill="{colour}" font-weight="600"' if row.contender == "freshet" else ""
    if math.isinf(ratio):
        yield _box(_BARS_LEFT, y, 3, colour)
        yield _text(_BARS_LEFT + 9, y + 11, format_ratio(ratio), style)
        return
    length = min(ratio, _LARGEST_RATIO) * pixels_per_copy
    yield _box(_BARS_LEFT, y, length, colour)
    yield _text(_BARS_LEFT + length + 6, y + 11, format_ratio(ratio) + " »" * (ratio > _LARGEST_RATIO), style)


def _case(rows: Sequence[Row], top: float, pixels_per_copy: float) -> Iterator[str]:
    middle = top + len(rows) * _BAR_PITCH / 2
    yield _text(_BARS_LEFT - 12, middle - 4, rows[0].case.title, 'text-anchor="end" font-weight="600"')
    yield _text(_BARS_LEFT - 12, middle + 11, format_size(rows[0].size), 'text-anchor="end" font-size="12"')
    for index, row in enumerate(sorted(rows, key=lambda row: list(_BARS).index(row.contender))):
        yield from _bar(row, top + index * _BAR_PITCH, pixels_per_copy)


def draw(rows: Sequence[Row]) -> str:
    """Unshaped cases are left out: their plain copy measures the processor, not a link."""
    rows = [row for row in rows if row.case.is_shaped and row.contender in _BARS]
    if not rows:
        raise BenchError("there is nothing to chart; name a shaped case, such as 8x100")
    longest = max([1.0, *(row.ratio for row in rows if math.isfinite(row.ratio))])
    pixels_per_copy = _LONGEST_BAR / min(longest, _LARGEST_RATIO)

    bars: list[str] = []
    top = _BARS_TOP
    for _, group in groupby(rows, lambda row: (row.case.name, row.size)):
        of_case = list(group)
        bars += _case(of_case, top, pixels_per_copy)
        top += max(2, len(of_case)) * _BAR_PITCH + _CASE_GAP

    floor_x = _BARS_LEFT + pixels_per_copy
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{top}"'
            f' viewBox="0 0 {_WIDTH} {top}" fill="{_INK}"'
            ' font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13">',
            *_heading({row.contender for row in rows}),
            f'<path d="M{floor_x:.1f} {_BARS_TOP - 8}V{top - 10}" stroke="{_INK}" stroke-dasharray="3 3"/>',
            _text(floor_x, _BARS_TOP - 13, "one copy", 'text-anchor="middle" font-size="12"'),
            *bars,
            "</svg>\n",
        ]
    )
