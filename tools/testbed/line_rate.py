"""Transfers on loopback, where the processors set the rate, each beside a bare encrypted copy."""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from testbed.process import GATE, Process, Processes
from testbed.system import REPOSITORY, BenchError, run, unwind_on_signals
from testbed.units import GIB, MIB, parse_size

_FILES = 8  # In the folder; also the streams of the bare copy.
_RUN_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class LoopbackCase:
    is_folder: bool
    fetchers: int
    target: float  # Of the bare copy's rate.
    flags: tuple[str, ...] = ()


CASES = {
    "folder": LoopbackCase(True, 1, 0.7),
    "file": LoopbackCase(False, 1, 1.0),
    "four": LoopbackCase(True, 4, 0.7),
    "dense": LoopbackCase(True, 1, 0.5, ("--backend", "gpu", "--coding", "dense")),
}


def _write_sources(folder: Path, size: int) -> None:
    """The file `whole`, and the same bytes in the files of `parts`. No two blocks are equal."""
    noise = random.Random(1).randbytes(2 * MIB)
    (folder / "parts").mkdir()
    with (folder / "whole").open("wb") as whole:
        for part in range(_FILES):
            with (folder / "parts" / str(part)).open("wb") as file:
                for mib in range(size // _FILES // MIB):
                    start = (mib * _FILES + part) % MIB
                    for each in (whole, file):
                        each.write(noise[start : start + MIB])


def _touch_memory(folder: Path, size: int) -> None:
    """A virtual machine's first touch of idle memory is several times slower."""

    def fill(number: int) -> Path:
        with (path := folder / f"filler-{number}").open("wb") as file:
            zeros = bytes(MIB)
            for _ in range(size // _FILES // MIB + 1):
                file.write(zeros)
        return path

    with ThreadPoolExecutor(_FILES) as pool:
        list(pool.map(Path.unlink, list(pool.map(fill, range(_FILES)))))


def _bare_rate(program: Path, folder: Path, case: LoopbackCase) -> float:
    sink = "files" if case.is_folder else "pwrite"
    return float(json.loads(run(program, folder / "whole", folder / "bare", _FILES, sink))["gb_per_s"])


def _is_copy(source: Path, copy: Path) -> bool:
    if source.is_file():
        return subprocess.run(["cmp", "--silent", source, copy], check=False).returncode == 0
    with ThreadPoolExecutor(_FILES) as pool:
        return all(pool.map(lambda file: _is_copy(file, copy / file.name), source.iterdir()))


def _busy(process: Process, before: dict[int, tuple[str, float]], seconds: float) -> str:
    """How much of the time each kind of thread has run: the busiest one, and all together."""
    shares: dict[str, list[float]] = {}
    for number, (name, used) in process.thread_seconds().items():
        shares.setdefault(name, []).append((used - before.get(number, ("", 0))[1]) / seconds)
    busy = {name: kind for name, kind in shares.items() if sum(kind) >= 0.02}
    return ", ".join(f"{name} {max(kind):.0%} of {sum(kind):.0%}" for name, kind in sorted(busy.items()))


class _Bench:
    def __init__(self, options: argparse.Namespace, folder: Path, case: LoopbackCase) -> None:
        self._options = options
        self._folder = folder
        self._case = case
        self._source = folder / ("parts" if case.is_folder else "whole")

    def _command(self, node: str, *arguments: object) -> list[object]:
        state = self._folder / node
        run(self._options.bin, "id", "--state-dir", state)
        settings = ["--listen", "127.0.0.1:0", "--no-discovery", "--config", "/dev/null", "--json"]
        return [
            self._options.bin,
            *arguments,
            "--state-dir",
            state,
            *settings,
            *self._case.flags,
            *self._options.flag,
        ]

    def ratios(self) -> list[float]:
        with Processes() as processes:
            seed = processes.start("seed", self._command("seed", "seed", self._source))
            link = processes.expect(seed, "link")["link"]
            return [self._run(processes, seed, link) for _ in range(self._options.runs)]

    def _run(self, processes: Processes, seed: Process, link: str) -> float:
        copies = [self._folder / f"copy-{number}" for number in range(self._case.fetchers)]
        commands = [
            self._command(f"{copy.name}-state", "fetch", link, "-o", copy, "--keep-seeding")
            for copy in copies
        ]
        fetchers = [processes.start("a fetcher", [*GATE, *command]) for command in commands]
        for fetcher in fetchers:
            processes.expect(fetcher, "ready")
        size = (self._folder / "whole").stat().st_size
        _touch_memory(self._folder, size * len(copies))
        bare = _bare_rate(self._options.bare_copy, self._folder, self._case)

        seed_before = seed.thread_seconds()
        start = time.monotonic()
        for fetcher in fetchers:
            fetcher.release()
        for fetcher in fetchers:
            processes.expect(fetcher, "complete", _RUN_TIMEOUT_SECONDS)
        seconds = max(fetcher.events["complete"].time for fetcher in fetchers) - start
        # A fetcher's first line after the gate's comes once it listens.
        start_up = (
            max([when for when, stream, _ in each.lines if stream == "out"][1] for each in fetchers) - start
        )
        rate = size * len(copies) / seconds / 1e9
        print(f"  {rate:.2f} GB/s, {rate / bare:.2f} of {bare:.2f}; {start_up:.2f} s to start")
        print(f"    seed: {_busy(seed, seed_before, seconds)}")
        print(f"    fetcher: {_busy(fetchers[0], {}, seconds)}", flush=True)

        for fetcher, copy in zip(fetchers, copies, strict=True):
            processes.kill(fetcher)
            if not _is_copy(self._source, copy):
                raise BenchError(f"{copy.name} differs from its source")
            shutil.rmtree(copy) if copy.is_dir() else copy.unlink()
            for database in (self._folder / f"{copy.name}-state").glob("*.db*"):
                database.unlink()  # Or the next run would have the manifest already.
        return rate / bare


def _program(text: str) -> Path:
    return Path(text).absolute()


def _parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="line-rate", description=__doc__, epilog="Exits 1 if a median misses its target."
    )
    add = parser.add_argument
    add("cases", nargs="+", choices=CASES, metavar="CASE", help=f"some of {', '.join(CASES)}")
    add("--bare-copy", type=_program, required=True, metavar="PATH", help="the program that sets the ceiling")
    add(
        "--bin",
        type=_program,
        default=REPOSITORY / "build/bin/freshet",
        metavar="PATH",
        help="the freshet to time",
    )
    add("--size", type=parse_size, default=6 * GIB, help="of the share (default: 6GiB)")
    add("--runs", type=int, default=3, metavar="N", help="runs of each (default: 3)")
    add(
        "--in", dest="place", type=Path, default="/dev/shm", metavar="DIR", help="a tmpfs (default: /dev/shm)"
    )
    add("--flag", action="append", default=[], help="for freshet, such as --flag=--backend=cpu; repeatable")
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    options = _parse_arguments(argv)
    unwind_on_signals()
    is_missed = False
    try:
        with tempfile.TemporaryDirectory(prefix="freshet-", dir=options.place) as folder:
            _write_sources(Path(folder), options.size)
            for name in options.cases:
                print(name, flush=True)
                case = CASES[name]
                ratio = statistics.median(_Bench(options, Path(folder), case).ratios())
                print(f"  median {ratio:.2f}; the target is {case.target}")
                is_missed |= ratio < case.target
    except (BenchError, OSError) as error:
        print(f"line-rate: {error}", file=sys.stderr)
        return 1
    return int(is_missed)
