"""The swarm figures of the README and the manual, as Markdown."""

import math
import textwrap
from collections.abc import Iterable, Sequence

from testbed.plan import IN_README
from testbed.provenance import Provenance
from testbed.results import Run
from testbed.summary import LABELS, Row
from testbed.units import format_ratio, format_size

_LINE_WIDTH = 120
_COPIES = ("Seed copies", "Rack copies")


def _table(headings: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    first, *rest = ("| " + " | ".join(line) + " |" for line in (headings, *lines))
    return "\n".join([first, "|---" * len(headings) + "|", *rest])


def _finished(row: Row) -> str:
    return f"{row.finished} of {row.runs}"


def _ratio(row: Row, value: float | None = None) -> str:
    """The row's median, unless another value is given. A seed that leaves by choice has no known bound."""
    ratio = row.ratio if value is None else value
    return "" if row.case.drop_off and math.isfinite(ratio) else format_ratio(ratio)


def _seed_copies(row: Row) -> str:
    return f"{row.figures['seed copies'].value:.2f}"


def _rack_copies(row: Row) -> str:
    copies = row.figures["rack copies"].value
    return "" if copies is None else f"{copies:.2f}"


def _freshets(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.contender == "freshet"]


def _freshet_line(row: Row, runs: Sequence[Run]) -> list[str]:
    ratios = [run.ratio for run in runs if (run.case, run.contender) == (row.case.name, row.contender)]
    extremes = [_ratio(row, pick(ratios)) if len(ratios) > 1 else "" for pick in (min, max)]
    ratio = row.figures["ratio"]
    is_met = row.finished == row.runs and not ratio.is_missed
    target = [f"{ratio.most:.2f}", "yes" if is_met else "no"] if ratio.most else ["", ""]
    what = [f"`{row.case.name}`", row.case.title, format_size(row.size)]
    return [*what, _finished(row), _ratio(row), *extremes, *target, _seed_copies(row), _rack_copies(row)]


def for_readme(rows: Sequence[Row]) -> str:
    return _table(
        ["Freshet", "Size", "Time, in plain copies", "Copies that the seed sent", "Runs finished"],
        (
            [row.case.title, format_size(row.size), _ratio(row), _seed_copies(row), _finished(row)]
            for row in _freshets(rows)
            if row.case.name in IN_README
        ),
    )


def for_manual(provenance: Provenance, rows: Sequence[Row], runs: Sequence[Run]) -> str:
    origin = (
        f"Measured on {provenance.date} at commit {provenance.commit},"
        f" beside libtorrent {provenance.libtorrent}. All peers share {provenance.machine}."
    )
    freshet = _table(
        ["Name", "Case", "Size", "Runs finished", "Ratio", "Best", "Worst", "Target", "Met", *_COPIES],
        (_freshet_line(row, runs) for row in _freshets(rows)),
    )
    rivals = _table(
        ["Name", "Program", "Runs finished", "Ratio", "Seed copies"],
        (
            [f"`{row.case.name}`", LABELS[row.contender], _finished(row), _ratio(row), _seed_copies(row)]
            for row in rows
            if row.contender != "freshet"
        ),
    )
    return "\n\n".join([textwrap.fill(origin, _LINE_WIDTH, break_on_hyphens=False), freshet, rivals])
