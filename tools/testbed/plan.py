"""What `swarm-bench --record` measures for the README and the manual. It has to fit in fifteen minutes."""

from collections.abc import Mapping

# Runs of each program. libtorrent gets three where it is close to Freshet, and one where a run is long.
_CLOSE = {"freshet": 3, "libtorrent-tuned": 3, "libtorrent": 1}
_LONG = {"freshet": 3, "libtorrent-tuned": 1, "libtorrent": 1}

RUNS_BY_CASE: Mapping[str, Mapping[str, int]] = {
    "8x100": _CLOSE,
    "16x50": _CLOSE,
    "racks-2": {"freshet": 3, "libtorrent-tuned": 1},
    "racks-2-zones": {"freshet": 3},
    "racks-3": {"freshet": 3, "libtorrent-tuned": 1},
    "racks-3-zones": {"freshet": 3},
    "uneven": _LONG,
    "seed-killed": _LONG,
    "drop-off": {"freshet": 3},
    "32-peers": {"freshet": 1},
    "delay": {"freshet": 1},
    "slow": {"freshet": 1},
}
