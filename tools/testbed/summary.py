"""Medians of the runs, held against the targets."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from testbed.cases import select
from testbed.results import Run
from testbed.scenario import SEED, Case
from testbed.units import MIB

CONTENDERS = ("freshet", "libtorrent", "libtorrent-tuned", "uftp", "udpcast", "plain")
LABELS = {
    "freshet": "Freshet, defaults",
    "libtorrent-tuned": "libtorrent, tuned",
    "libtorrent": "libtorrent, defaults",
    "uftp": "uftp, at a rate set by hand",
    "udpcast": "udpcast",
}


@dataclass(frozen=True)
class Figure:
    value: float | None
    most: float | None = None
    least: float | None = None

    @property
    def is_missed(self) -> bool:
        if self.value is None:
            return False
        too_high = self.most is not None and self.value > self.most
        return too_high or (self.least is not None and self.value < self.least)


@dataclass(frozen=True)
class Row:
    case: Case
    contender: str
    size: int
    runs: int
    finished: int
    figures: dict[str, Figure]

    @property
    def ratio(self) -> float:
        return self.figures["ratio"].value or math.inf

    @property
    def is_missed(self) -> bool:
        falls_short = self.finished < self.runs or any(figure.is_missed for figure in self.figures.values())
        return self.contender == "freshet" and falls_short


def _median(runs: Iterable[Run], measure: Callable[[Run], float | None]) -> float | None:
    values = [value for value in map(measure, runs) if value is not None]
    return median(values) if values else None


def _megabytes_per_second(run: Run) -> float:
    return run.size / run.seconds / 1e6 if run.seconds else 0


def _useless_percent(run: Run) -> float | None:
    shares = [host.useless_share for host in run.hosts if host.useless_share is not None]
    return 100 * sum(shares) / len(shares) if shares else None


def _rate_over_limit(case: Case, run: Run) -> float | None:
    if not (case.limit and run.hosts and run.seconds):
        return None
    host = run.hosts[case.limit.host]
    copies = host.sent_copies if case.limit.upward else host.received_copies
    return copies * run.size / (host.seconds or run.seconds) / case.limit.bytes_per_second


def _least_pace(case: Case, size: int, every_run: Sequence[Run]) -> float | None:
    if multiple := case.targets.pace_of_tuned_libtorrent:
        rivals = [
            run
            for run in every_run
            if (run.case, run.contender, run.size) == (case.name, CONTENDERS[2], size)
        ]
        return _median(rivals, lambda run: multiple * _megabytes_per_second(run))
    others = [run for run in every_run if (run.case, run.contender) == (case.targets.pace_of_case, "freshet")]
    return _median(others, lambda run: case.targets.least_share_of_pace * _megabytes_per_second(run))


def _figures(case: Case, runs: Sequence[Run], every_run: Sequence[Run]) -> dict[str, Figure]:
    targets, error = case.targets, case.targets.limit_error
    swarms = [run for run in runs if run.hosts]
    return {
        "seconds": Figure(_median(runs, lambda run: run.ratio * run.floor_seconds)),
        "ratio": Figure(_median(runs, lambda run: run.ratio), targets.ratio, targets.least_ratio),
        "MB/s": Figure(
            _median(runs, _megabytes_per_second), least=_least_pace(case, runs[0].size, every_run)
        ),
        "rate/limit": Figure(
            _median(runs, lambda run: _rate_over_limit(case, run)), error and 1 + error, error and 1 - error
        ),
        "seed copies": Figure(_median(swarms, lambda run: run.hosts[SEED].sent_copies), targets.seed_copies),
        "rack copies": Figure(_median(swarms, lambda run: run.rack_copies), targets.rack_copies),
        "useless %": Figure(
            _median(swarms, _useless_percent), targets.useless_share and 100 * targets.useless_share
        ),
        "CPU s": Figure(_median(swarms, lambda run: sum(host.cpu_seconds for host in run.hosts))),
        "stolen s": Figure(_median(runs, lambda run: run.stolen_seconds)),
        "peak MiB": Figure(
            _median(swarms, lambda run: max(host.peak_bytes for host in run.hosts[1:]) / MIB),
            targets.fetcher_peak_bytes and targets.fetcher_peak_bytes / MIB,
        ),
        "seed MiB": Figure(
            _median(swarms, lambda run: targets.seed_peak_bytes and run.hosts[SEED].peak_bytes / MIB),
            targets.seed_peak_bytes and targets.seed_peak_bytes / MIB,
        ),
    }


def summarise(every_run: Sequence[Run]) -> list[Row]:
    """A row for each case, size and contender. Only Freshet has targets."""
    rows = []
    for name, size in dict.fromkeys((run.case, run.size) for run in every_run):
        case = select([name])[0]
        for contender in CONTENDERS:
            runs = [
                run for run in every_run if (run.case, run.size, run.contender) == (name, size, contender)
            ]
            if not runs:
                continue
            figures = _figures(case, runs, every_run)
            if contender != "freshet":
                figures = {heading: Figure(figure.value) for heading, figure in figures.items()}
            finished = sum(run.seconds is not None for run in runs)
            rows.append(Row(case, contender, size, len(runs), finished, figures))
    return rows
