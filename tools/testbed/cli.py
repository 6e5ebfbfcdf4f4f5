"""The command line."""

import argparse
import os
import shutil
import sys
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from testbed import cases, chart, plan, provenance, report, results
from testbed.contender import Contender
from testbed.floors import Floors
from testbed.freshet import Freshet
from testbed.multicasters import MULTICASTERS
from testbed.results import Run
from testbed.scenario import Case
from testbed.summary import CONTENDERS, summarise
from testbed.system import REPOSITORY, BenchError, unwind_on_signals
from testbed.torrent import Torrent, libtorrent_version
from testbed.trial import run_trial
from testbed.units import parse_size
from testbed.workspace import scratch_folder, workspace_for

_PYTHON = REPOSITORY / ".venv/bin/python"
# These would change what is measured, or bring in what was measured at another time.
_NOT_WITH_RECORD = ("cases", "list", "only", "env", "flag", "floors", "load", "chart")


def _size(text: str) -> int:
    try:
        return parse_size(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a count; try 3")
    return int(text)


def _programs(text: str) -> list[str]:
    names = text.split(",")
    if not set(names) <= set(CONTENDERS):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list out of {','.join(CONTENDERS)}")
    return names


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="swarm-bench",
        description="Times swarms on shaped network namespaces, against one plain TCP copy. Needs root.",
        epilog="Exits 1 if Freshet misses a target or, with --record, only if one of its runs fails.",
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="a case, a group, all, or mix-N for any N (default: table)")
    add("--list", action="store_true", help="list the cases")
    add(
        "--runs", type=_count, default=3, metavar="N", help="runs of each (default: 3); 0 only reports --load"
    )
    add("--only", type=_programs, default=CONTENDERS, metavar="LIST", help=f"some of {','.join(CONTENDERS)}")
    add("--size", type=_size, help="instead of each case's own, such as 16MiB")
    add(
        "--bin",
        type=Path,
        default=REPOSITORY / "build/bin/freshet",
        metavar="PATH",
        help="the freshet to time",
    )
    add(
        "--env",
        type=_variable,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="for freshet; repeatable",
    )
    add("--flag", action="append", default=[], help="for freshet, such as --flag=-v; repeatable")
    add("--floors", type=Path, metavar="FILE", help="store the plain copies here, and reuse them")
    add("--json", type=Path, metavar="FILE", help="append a line for each run")
    add(
        "--load",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="add runs from --json; repeatable",
    )
    add("--chart", type=Path, metavar="FILE.svg", help="draw the ratios of the shaped cases")
    add(
        "--record",
        type=Path,
        metavar="FILE",
        help="measure the README's cases, and replace FILE with the runs, date, commit and machine",
    )
    add("--keep", type=Path, metavar="DIR", help="keep each process's output, with times")
    add("--verbose", action="store_true", help="print every host's figures after each run")
    options = parser.parse_intermixed_args(argv)
    is_changed = any(
        getattr(options, name) not in ([], parser.get_default(name)) for name in _NOT_WITH_RECORD
    )
    if options.record and (is_changed or options.runs == 0):
        parser.error(
            "--record chooses its own cases, programs and settings; --size and --runs can shorten it"
        )
    return options


def _contenders(options: argparse.Namespace, scratch: Path) -> list[Contender]:
    contenders: list[Contender] = []
    if "freshet" in options.only:
        if not options.bin.is_file():
            raise BenchError(f"there is no {options.bin}; build it, or name another with --bin")
        # A copy, so that a build meanwhile changes nothing.
        binary = Path(shutil.copy(options.bin, scratch / "freshet"))
        if (lab := options.bin.with_name("freshet-lab")).is_file():
            shutil.copy(lab, scratch)
        contenders.append(Freshet(binary, dict(options.env), options.flag))
    torrents = [Torrent(_PYTHON, is_tuned) for is_tuned in (False, True)]
    if chosen := [torrent for torrent in torrents if torrent.name in options.only]:
        libtorrent_version(_PYTHON)  # So that its absence shows before any run.
        contenders += chosen
    return contenders + [each for each in MULTICASTERS if each.name in options.only]


def _run_case(
    case: Case,
    counts: Mapping[str, int],
    contenders: Sequence[Contender],
    floors: Floors,
    options: argparse.Namespace,
) -> Generator[Run, None, None]:
    floor = floors.of(case)
    if "plain" in counts and not case.limit:
        yield Run(case.name, "plain", case.size, floor.seconds, floor.seconds)
    if entrants := [contender for contender in contenders if contender.enters(case)]:
        with workspace_for(case) as workspace:
            for number in range(1, options.runs + 1):
                for contender in (each for each in entrants if number <= counts.get(each.name, 0)):
                    keep = options.keep and options.keep / f"{case.name}-{contender.name}-{number}"
                    yield run_trial(case, contender, floor, workspace, keep)


def _measure(runs_by_case: Mapping[str, Mapping[str, int]], options: argparse.Namespace) -> list[Run]:
    chosen = [replace(case, size=options.size or case.size) for case in cases.select(list(runs_by_case))]
    if os.geteuid() != 0:
        raise BenchError("network namespaces need root; run this with sudo")
    runs = []
    floors = Floors(options.floors)
    with scratch_folder() as scratch:
        contenders = _contenders(options, scratch)
        for case in chosen:
            with closing(_run_case(case, runs_by_case[case.name], contenders, floors, options)) as case_runs:
                for run in case_runs:
                    _announce(case, run, options)
                    runs.append(run)
    return runs


def _announce(case: Case, run: Run, options: argparse.Namespace) -> None:
    if options.json:
        with options.json.open("a") as file:
            print(results.to_json(run), file=file)
    print(report.outcome(run), file=sys.stderr)
    if options.verbose and run.hosts:
        print(report.hosts(case, run), file=sys.stderr)


def _record(options: argparse.Namespace) -> int:
    if not os.access(options.record.parent, os.W_OK):
        raise BenchError(f"cannot write {options.record}; name a file in a folder that you may write")
    origin = provenance.of_this_run(libtorrent_version(_PYTHON))
    runs = _measure(plan.RUNS_BY_CASE, options)
    results.save_record(options.record, origin, runs)
    print(report.medians(summarise(runs)))
    return 1 if any(run.failures for run in runs if run.contender == "freshet") else 0


def _bench(options: argparse.Namespace) -> int:
    if options.list:
        print(report.catalogue(cases.select(options.cases or ["all"])))
        return 0
    runs = [run for path in options.load for run in results.load(path)]
    if options.runs > 0:
        counts = dict.fromkeys(options.only, options.runs)
        runs += _measure({case.name: counts for case in cases.select(options.cases or ["table"])}, options)
    names = options.cases or ([] if options.runs == 0 else ["table"])
    if names:
        runs = [run for case in cases.select(names) for run in runs if run.case == case.name]
    if not runs:
        raise BenchError("there is nothing to report; name other cases or programs, or a file with --load")
    rows = summarise(runs)
    print(report.medians(rows))
    if options.chart:
        options.chart.write_text(chart.draw(rows))
    return 1 if any(row.is_missed for row in rows) else 0


def main(argv: Sequence[str] | None = None) -> int:
    options = parse_arguments(argv)
    unwind_on_signals()
    try:
        return _record(options) if options.record else _bench(options)
    except (BenchError, OSError) as error:
        print(f"swarm-bench: {error}", file=sys.stderr)
        return 1
