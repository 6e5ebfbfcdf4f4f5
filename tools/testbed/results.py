"""What a run measured, and its form as a line of JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from testbed.provenance import Provenance
from testbed.scenario import Case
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
class Fault:
    """The moment at which a case's hosts were killed or frozen."""

    seconds: float
    least_received_copies: (
        float  # On the cable of any timed fetcher. Below 1, that fetcher still lacked data.
    )


def missed_fault(case: Case, fault: Fault | None) -> str | None:
    """Why a run did not test the fault that its case is about."""
    if not case.has_fault:
        return None
    if fault is None:
        return "no running host was killed or frozen"
    return (
        "the fault came when every fetcher had a copy's worth" if fault.least_received_copies >= 1 else None
    )


@dataclass(frozen=True)
class Run:
    case: str
    contender: str
    size: int
    floor_seconds: float
    seconds: float | None  # Of the slowest timed fetcher; None unless each has a true copy.
    hosts: tuple[HostResult, ...] = ()  # The seed is first.
    failures: tuple[str, ...] = ()
    fault: Fault | None = None
    stolen_seconds: float | None = None  # Of all cores, by the host of a virtual machine.
    rack_copies: float | None = None  # The most that entered any rack through its trunk.

    @property
    def ratio(self) -> float:
        return math.inf if self.seconds is None else self.seconds / self.floor_seconds


def to_json(run: Run) -> str:
    return json.dumps(asdict(run))


def from_json(line: str) -> Run:
    fields = json.loads(line)
    hosts = tuple(HostResult(**host) for host in fields["hosts"])
    fault = fields["fault"] and Fault(**fields["fault"])
    return Run(**fields | {"hosts": hosts, "failures": tuple(fields["failures"]), "fault": fault})


def load(path: Path) -> list[Run]:
    try:
        return [from_json(line) for line in path.read_text().splitlines() if line.strip()]
    except (ValueError, TypeError, KeyError):
        raise BenchError(f"{path} was not written by --json; name another file") from None


def save_record(path: Path, provenance: Provenance, runs: Sequence[Run]) -> None:
    path.write_text("".join(f"{line}\n" for line in (json.dumps(asdict(provenance)), *map(to_json, runs))))


def load_record(path: Path) -> tuple[Provenance, list[Run]]:
    try:
        first, *rest = path.read_text().splitlines()
        return Provenance(**json.loads(first)), [from_json(line) for line in rest]
    except (ValueError, TypeError, KeyError):
        raise BenchError(f"{path} was not written by --record; measure again") from None
