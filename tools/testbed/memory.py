"""Keeps the host of a virtual machine out of the timings.

Within seconds it takes back free pages, and touching them again costs over a second a GB.
"""

import mmap
from pathlib import Path
from typing import Self

from testbed.units import MIB

_POPULATE_WRITE = 23  # Python has no name for this advice.
_HUGE_PAGE_BYTES = 2 * MIB
_LEAD_BYTES = 128 * MIB  # More than a swarm takes between two calls of top_up.


def meminfo_bytes(name: str) -> int:
    return int(Path("/proc/meminfo").read_text().partition(f"{name}:")[2].split()[0]) << 10


def _touched(size: int, page_advice: int) -> mmap.mmap:
    memory = mmap.mmap(-1, size + mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    memory.madvise(page_advice)
    memory.madvise(_POPULATE_WRITE)
    return memory


class WarmMemory:
    """Touched pages, freed just before they are needed. The kernel hands out the last ones freed first."""

    def __init__(self, size: int) -> None:
        self._held = _touched(size + _LEAD_BYTES, mmap.MADV_HUGEPAGE)
        self._freed_bytes = 0
        # Small pages have free lists of their own, which the host leaves alone for longer.
        _touched(min(size, meminfo_bytes("MemFree") // 2), mmap.MADV_NOHUGEPAGE).close()
        self._cached_before = meminfo_bytes("Cached")
        self.top_up()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()
        # Resets our peak, which each later child would inherit as its own.
        Path("/proc/self/clear_refs").write_text("5")

    def top_up(self) -> None:
        """Frees as much as files have taken since the last call."""
        wanted = min(meminfo_bytes("Cached") - self._cached_before + _LEAD_BYTES, len(self._held))
        if (size := wanted - wanted % _HUGE_PAGE_BYTES - self._freed_bytes) > 0:
            self._held.madvise(mmap.MADV_DONTNEED, self._freed_bytes, size)
            self._freed_bytes += size
