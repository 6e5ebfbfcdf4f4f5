"""Where the files of a case live."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from testbed.memory import meminfo_bytes
from testbed.scenario import Case
from testbed.system import BenchError, run, uninterrupted
from testbed.units import GIB, format_size

_SPARE_BYTES = GIB


@dataclass(frozen=True)
class Workspace:
    source: Path
    homes: Path

    def home(self, host: int) -> Path:
        return self.homes / str(host)

    def copy(self, host: int) -> Path:
        return self.home(host) / self.source.name

    def reset(self, hosts: range) -> None:
        shutil.rmtree(self.homes, ignore_errors=True)
        for host in hosts:
            self.home(host).mkdir(parents=True)


@contextmanager
def scratch_folder(tmpfs_bytes: int | None = None) -> Iterator[Path]:
    """A folder on disk, or a tmpfs of its own, since /dev/shm is often small."""
    undo = ExitStack()
    try:
        with uninterrupted():
            folder = Path(tempfile.mkdtemp(prefix="swarm-bench-", dir="/var/tmp"))
            undo.callback(shutil.rmtree, folder)
            if tmpfs_bytes:
                run("mount", "-t", "tmpfs", "-o", f"size={tmpfs_bytes},mode=700", "swarm-bench", folder)
                undo.callback(run, "umount", "--lazy", folder)
        yield folder
    finally:
        with uninterrupted():
            undo.close()


@contextmanager
def workspace_for(case: Case) -> Iterator[Workspace]:
    in_memory = (0 if case.source_on_disk else 1) + (0 if case.copies_on_disk else len(case.fetchers))
    needed = case.size * in_memory + _SPARE_BYTES
    if needed > meminfo_bytes("MemAvailable"):
        raise BenchError(f"{case.name} needs {format_size(needed)} of free memory; try a smaller --size")
    with scratch_folder(needed) as memory, scratch_folder() as disk:
        source = (disk if case.source_on_disk else memory) / "payload"
        case.content.write(source, case.size)
        if case.source_on_disk:
            os.sync()  # Or the writing back would run while the swarm is timed.
        yield Workspace(source, (disk if case.copies_on_disk else memory) / "hosts")
