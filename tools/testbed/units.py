"""Sizes and rates as people type them."""

import math
import re

MIB = 1 << 20
GIB = 1 << 30

_FACTORS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 1 << 10, "mi": MIB, "gi": GIB}
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([kmg]i?)?b?", re.IGNORECASE)


def parse_size(text: str) -> int:
    match = _SIZE.fullmatch(text)
    size = round(float(match[1]) * _FACTORS[(match[2] or "").lower()]) if match else 0
    if size == 0:
        raise ValueError(f"{text!r} is not a size; try 64MiB or 1G")
    return size


def format_ratio(ratio: float) -> str:
    """The same digits in every table and chart."""
    return "did not finish" if math.isinf(ratio) else f"{ratio:.2f}"


def format_size(size: int) -> str:
    return f"{size / GIB:.4g} GiB" if size >= GIB else f"{size / MIB:.4g} MiB"
