"""Writes the swarm figures of the README, the manual and the chart from the one file of results."""

import sys
from pathlib import Path

from testbed import chart, markdown, results
from testbed.cases import select
from testbed.summary import summarise
from testbed.system import REPOSITORY, BenchError

RESULTS = "docs/swarm-results.jsonl"
_BEGIN = f"<!-- tools/update-figures writes from here, out of {RESULTS} -->"
_END = "<!-- to here -->"


def _with_block(path: Path, block: str) -> str:
    before, begin, rest = path.read_text().partition(_BEGIN)
    _, end, after = rest.partition(_END)
    if not (begin and end):
        raise BenchError(f"{path} has no place for the figures; put back the lines {_BEGIN} and {_END}")
    return f"{before}{begin}\n\n{block}\n\n{end}{after}"


def render(repository: Path) -> dict[Path, str]:
    """What each file should hold."""
    provenance, runs = results.load_record(repository / RESULTS)
    for run in runs:
        if missed := results.missed_fault(select([run.case])[0], run.fault):
            raise BenchError(f"{run.case} says nothing of {run.contender}, since {missed}; measure again")
    rows = summarise(runs)
    compared = {row.case.name for row in rows if row.contender != "freshet"}
    readme, manual = repository / "README.md", repository / "docs/performance.md"
    return {
        readme: _with_block(readme, markdown.for_readme(rows)),
        manual: _with_block(manual, markdown.for_manual(provenance, rows, runs)),
        repository / "docs/swarm.svg": chart.draw([row for row in rows if row.case.name in compared]),
    }


def main() -> int:
    try:
        for path, text in render(REPOSITORY).items():
            path.write_text(text)
    except (BenchError, OSError) as error:
        print(f"update-figures: {error}", file=sys.stderr)
        return 1
    return 0
