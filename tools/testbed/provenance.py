"""When, from what and on what a set of runs was measured."""

import os
import platform
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from testbed.system import REPOSITORY, run


@dataclass(frozen=True)
class Provenance:
    date: str
    commit: str  # Ends in -dirty if a tracked file had changed.
    machine: str
    libtorrent: str


def _machine() -> str:
    processors = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.+)", processors, re.MULTILINE)
    text = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    flags = processors.split()
    if "avx2" in flags:
        text += " (AVX-512)" if "avx512ifma" in flags else " (AVX2)"
    if "hypervisor" in flags:
        text += " in a virtual machine"
    return f"{text}, with Linux {platform.release().partition('-')[0]}"


def of_this_run(libtorrent: str) -> Provenance:
    return Provenance(
        date=datetime.now(UTC).date().isoformat(),
        commit=run("git", "-C", REPOSITORY, "describe", "--always", "--dirty", "--exclude", "*").strip(),
        machine=_machine(),
        libtorrent=libtorrent,
    )
