"""What a run measured, and its form as a line of JSON."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

from testbed.system import BenchError


@dataclass(frozen=True)
class HostResult:
    name: str
    seconds: float | None  # From its own start to `complete`.
    sent_copies: float  # Bytes on its cable, over those of a plain copy.
    received_copies: float
    useless_share: float | None
    cpu_seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Run:
    case: str
    contender: str
    size: int
    floor_seconds: float
    seconds: float | None  # Of the slowest timed fetcher; None unless each has a true copy.
    hosts: tuple[HostResult, ...] = ()  # The seed is first.
    failures: tuple[str, ...] = ()
    seed_killed_at_seconds: float | None = None
    stolen_seconds: float | None = None  # Of all cores, by the host of a virtual machine.

    @property
    def ratio(self) -> float:
        return math.inf if self.seconds is None else self.seconds / self.floor_seconds


def to_json(run: Run) -> str:
    return json.dumps(asdict(run))


def from_json(line: str) -> Run:
    fields = json.loads(line)
    hosts = tuple(HostResult(**host) for host in fields["hosts"])
    return Run(**fields | {"hosts": hosts, "failures": tuple(fields["failures"])})


def load(path: Path) -> list[Run]:
    try:
        return [from_json(line) for line in path.read_text().splitlines() if line.strip()]
    except (ValueError, TypeError, KeyError):
        raise BenchError(f"{path} was not written by --json; name another file") from None
