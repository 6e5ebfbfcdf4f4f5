"""Tables for the terminal."""

import math
from collections.abc import Sequence

from testbed.bounds import bottleneck_mbit
from testbed.results import Run
from testbed.scenario import Case, Link
from testbed.summary import Figure, Row
from testbed.units import MIB, format_size

_DECIMALS = {"seconds": 2, "MB/s": 1, "useless %": 2, "CPU s": 1, "stolen s": 1, "peak MiB": 0, "seed MiB": 0}


def _table(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _number(value: float | None, decimals: int) -> str:
    return "-" if value is None or math.isinf(value) else f"{value:.{decimals}f}"


def _cell(figure: Figure, decimals: int) -> str:
    text = _number(figure.value, decimals)
    if figure.least is not None and figure.most is not None:
        text += f" ({figure.least:.4g} to {figure.most:.4g})"
    elif figure.most is not None:
        text += f" (<= {figure.most:.4g})"
    elif figure.least is not None:
        text += f" (>= {figure.least:.4g})"
    return text + (" MISSED" if figure.is_missed else "")


def medians(rows: Sequence[Row]) -> str:
    headings = [name for name in rows[0].figures if any(row.figures[name].value is not None for row in rows)]
    lines = [["case", "size", "program", "finished", *headings]]
    for row in rows:
        cells = (_cell(row.figures[name], _DECIMALS.get(name, 3)) for name in headings)
        lines.append(
            [row.case.name, format_size(row.size), row.contender, f"{row.finished}/{row.runs}", *cells]
        )
    return _table(lines)


def outcome(run: Run) -> str:
    text = f"{run.case}, {run.contender}: "
    text += f"{run.seconds:.3f} s, {run.ratio:.3f} of {run.floor_seconds:.3f} s" if run.seconds else "failed"
    if fault := run.fault:
        text += f"; the fault came at {fault.seconds:.2f} s"
        text += f", when a fetcher had {fault.least_received_copies:.0%} of a copy"
    return "\n  ".join((text, *run.failures))


def _rates(link: Link) -> str:
    return "/".join("-" if mbit is None else f"{mbit:g}" for mbit in (link.up_mbit, link.down_mbit))


def hosts(case: Case, run: Run) -> str:
    lines = [
        ["", "host", "Mbit/s up/down", "seconds", "MiB up", "MiB down", "useless %", "CPU s", "peak MiB"]
    ]
    for link, host in zip(case.network.links, run.hosts, strict=True):
        figures = (
            _number(host.seconds, 3),
            _number(host.sent_copies * run.size / MIB, 1),
            _number(host.received_copies * run.size / MIB, 1),
            _number(host.useless_share and 100 * host.useless_share, 2),
            _number(host.cpu_seconds, 2),
            _number(host.peak_bytes / MIB, 0),
        )
        lines.append(["", host.name, _rates(link), *figures])
    return _table(lines)


def catalogue(cases: Sequence[Case]) -> str:
    lines = [["case", "group", "size", "bound Mbit/s", "what"]]
    for case in cases:
        lines.append(
            [case.name, case.group, format_size(case.size), _number(bottleneck_mbit(case), 1), case.title]
        )
    return _table(lines)
