"""Whether a copy equals its source: in names, modes, links and bytes, and in having holes."""

import errno
import os
import stat
from pathlib import Path

from testbed.units import MIB

# A copy is written in whole blocks, which reach a little way into each hole.
_MOST_SPACE_OVER_SOURCE = 1.25


def _next_data(descriptor: int, offset: int, size: int) -> int:
    try:
        return os.lseek(descriptor, offset, os.SEEK_DATA)
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise
        return size


def _have_same_bytes(source: Path, copy: Path, size: int) -> bool:
    """Skips what is a hole in both."""
    with source.open("rb", buffering=0) as first, copy.open("rb", buffering=0) as second:
        ours, theirs, offset = first.fileno(), second.fileno(), 0
        while offset < size:
            offset = min(_next_data(ours, offset, size), _next_data(theirs, offset, size))
            length = min(MIB, size - offset)
            if os.pread(ours, length, offset) != os.pread(theirs, length, offset):
                return False
            offset += length
    return True


def _difference_of_folders(source: Path, copy: Path) -> str | None:
    names = {path.name for path in source.iterdir()}
    if extra := {path.name for path in copy.iterdir()} - names:
        return f"{copy / min(extra)} is not in the source"
    return next(filter(None, (difference(source / name, copy / name) for name in sorted(names))), None)


def difference(source: Path, copy: Path) -> str | None:
    """The first way in which they differ."""
    try:
        found = copy.lstat()
    except FileNotFoundError:
        return f"{copy} is missing"
    wanted = source.lstat()
    if found.st_mode != wanted.st_mode:
        return f"{copy} has the wrong type or mode"
    if stat.S_ISDIR(wanted.st_mode):
        return _difference_of_folders(source, copy)
    if stat.S_ISLNK(wanted.st_mode):
        return None if copy.readlink() == source.readlink() else f"{copy} points elsewhere"
    if found.st_size != wanted.st_size or not _have_same_bytes(source, copy, wanted.st_size):
        return f"{copy} has wrong bytes"
    if 512 * found.st_blocks > _MOST_SPACE_OVER_SOURCE * 512 * wanted.st_blocks + MIB:
        return f"{copy} has lost its holes"
    return None
