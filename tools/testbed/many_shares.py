"""Measures daemons that hold thousands of shares, or fetch hundreds at once, on loopback."""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from testbed.daemon_load import Daemon, running_daemon

_DESCRIPTORS = 1024
_RECEIVERS = 3
_ADDS_TIMED_TOGETHER = 500
_TIMEOUT_SECONDS = 600


def _add_sources(seed: Daemon, folder: Path, count: int, size: int) -> list[str]:
    links = []
    started = time.monotonic()
    for number in range(1, count + 1):
        (source := folder / f"{size}-{number}").write_bytes(os.urandom(size))
        links.append(seed.ask("add", source)["link"])
        if number % _ADDS_TIMED_TOGETHER == 0:
            each = (time.monotonic() - started) / _ADDS_TIMED_TOGETHER
            print(f"  up to {number} shares: {each * 1e3:.1f} ms for each add", flush=True)
            started = time.monotonic()
    return links


def _add_links(receivers: Sequence[Daemon], links: Sequence[str]) -> None:
    with ThreadPoolExecutor(len(receivers)) as pool:
        list(pool.map(lambda receiver: [receiver.ask("add", link) for link in links], receivers))


def _is_whole(daemon: Daemon, count: int) -> bool:
    listed = subprocess.check_output(
        [daemon.binary, "list", "--state-dir", daemon.state, "--json"], timeout=120
    )
    return [json.loads(line)["state"] for line in listed.splitlines()].count("seeding") == count


def _seconds_until(is_done: Callable[[], bool]) -> float:
    started = time.monotonic()
    while not is_done():
        if time.monotonic() - started > _TIMEOUT_SECONDS:
            raise TimeoutError("the receivers did not finish")
        time.sleep(1)
    return time.monotonic() - started


def _report(name: str, daemon: Daemon) -> None:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{daemon.pid}/status").read_text().splitlines())
    before = daemon.node()["cpu_seconds"]
    time.sleep(5)
    idle = (daemon.node()["cpu_seconds"] - before) / 5
    peak = int(status["VmHWM"].split()[0]) >> 10
    print(f"  {name}: peak {peak} MiB; now {daemon.holdings()}, {idle:.0%} of a core")


def _storm(binary: Path, count: int, size: int, receivers: int, *flags: str) -> None:
    """The receivers get every link while the seed is down, so that all their shares dial it at once."""
    print(f"{count} shares of {size} bytes, to {receivers} receivers {' '.join(flags)}", flush=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="freshet-", dir="/dev/shm")))
        with running_daemon(binary, folder / "seed", *flags) as seed:
            links = _add_sources(seed, folder, count, size)
        others = [
            stack.enter_context(running_daemon(binary, folder / f"receiver-{n}", *flags))
            for n in range(receivers)
        ]
        _add_links(others, links)
        seed = stack.enter_context(running_daemon(binary, folder / "seed", *flags, port=seed.port))
        seconds = _seconds_until(lambda: all(_is_whole(other, count) for other in others))
        print(f"  all are whole {seconds:.0f} s after the seed has started")
        _report("seed", seed)
        _report("a receiver", others[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the freshet to measure")
    parser.add_argument("--shares", type=int, default=5000, help="in the first case (default: 5000)")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (_DESCRIPTORS, _DESCRIPTORS))
    _storm(options.binary.resolve(), options.shares, 1000, _RECEIVERS)
    _storm(options.binary.resolve(), 200, 8 << 20, 1, "--memory", "64MiB")


if __name__ == "__main__":
    main()
