"""What `swarm-bench --record` measures for the README and the manual. It has to fit in half an hour."""

from collections.abc import Mapping

# Runs of each program. libtorrent gets three where it is close to Freshet, and one where a run is long.
_CLOSE = {"freshet": 3, "libtorrent-tuned": 3, "libtorrent": 1}
_LONG = {"freshet": 3, "libtorrent-tuned": 1, "libtorrent": 1}

RUNS_BY_CASE: Mapping[str, Mapping[str, int]] = {
    "8x100": _CLOSE,
    "16x50": _CLOSE,
    "4x1000": {"freshet": 3, "libtorrent-tuned": 1},
    "8x500": {"freshet": 3, "libtorrent-tuned": 1},
    "racks-2": {"freshet": 3, "libtorrent-tuned": 1},
    "racks-2-zones": {"freshet": 3},
    "racks-2-wrong": {"freshet": 1},
    "racks-3": {"freshet": 3, "libtorrent-tuned": 1},
    "racks-3-zones": {"freshet": 3},
    "uneven": _LONG,
    "seed-killed": _LONG,
    "drop-off": {"freshet": 3},
    **{name: {"freshet": 3} for name in ("dense", "mix-1", "mix-2", "mix-3")},
    **{name: {"freshet": 1} for name in ("taker", "freeze", "loss", "late", "later")},
    **{name: {"freshet": 1} for name in ("32-peers", "delay", "slow")},
}

IN_README = ("8x100", "16x50", "4x1000", "racks-3", "racks-3-zones", "uneven", "seed-killed", "drop-off")
