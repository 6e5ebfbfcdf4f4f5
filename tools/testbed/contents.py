"""What a seed shares. Each kind is made so that `size` bytes have to travel."""

import os
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

from testbed.units import MIB

_FILES_IN_A_FOLDER = 500
_SMALL_FILES_BESIDE_A_LARGE_ONE = 100


def _write_random(path: Path, size: int) -> None:
    with path.open("wb") as file:
        for left in range(size, 0, -MIB):
            file.write(os.urandom(min(left, MIB)))


def older_version(source: Path) -> Path:
    return source.with_name("older")


@dataclass(frozen=True)
class OneFile:
    def write(self, source: Path, size: int) -> None:
        _write_random(source, size)


@dataclass(frozen=True)
class SmallFiles:
    file_bytes: int

    def write(self, source: Path, size: int) -> None:
        for number, left in enumerate(range(size, 0, -self.file_bytes)):
            folder = source / f"folder-{number // _FILES_IN_A_FOLDER:04}"
            if number % _FILES_IN_A_FOLDER == 0:
                folder.mkdir(parents=True)
            _write_random(folder / f"sample-{number:07}.bin", min(left, self.file_bytes))


@dataclass(frozen=True)
class SparseImage:
    """Holes, with a MiB of data at a random place in each of some equal stretches."""

    apparent_bytes: int

    def write(self, source: Path, size: int) -> None:
        draw = random.Random(0).random
        lengths = [min(left, MIB) for left in range(size, 0, -MIB)]
        stretch = max(MIB, self.apparent_bytes // len(lengths))
        with source.open("wb") as file:
            file.truncate(self.apparent_bytes)
            for number, length in enumerate(lengths):
                file.seek(number * stretch + int(draw() * (stretch - length)))
                file.write(os.urandom(length))


@dataclass(frozen=True)
class EditedFolder:
    """Large files among small ones, and an older version in which one large file has other bytes and size."""

    large_files: int
    large_bytes: int

    def write(self, source: Path, size: int) -> None:
        draw = random.Random(0).random
        older = older_version(source)
        older.mkdir()
        for large in range(self.large_files):
            _write_random(older / f"{large:03}-large", int(self.large_bytes * (0.5 + draw())))
            for small in range(_SMALL_FILES_BESIDE_A_LARGE_ONE):
                _write_random(older / f"{large:03}-small-{small:03}", int(20_000 * draw()))
        shutil.copytree(older, source, copy_function=os.link)
        edited = source / f"{self.large_files // 2:03}-large"
        edited.unlink()
        _write_random(edited, size)


Content = OneFile | SmallFiles | SparseImage | EditedFolder
