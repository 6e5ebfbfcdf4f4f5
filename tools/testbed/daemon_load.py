"""Measures a pair of daemons on loopback: beside idle connections, and as shares come and go."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_FILE_BYTES = 512 << 20
_IDLE_CONNECTIONS = 500
_SHARES = 200
_RUNS = 16
_ROUNDS = 3
_GREETINGS = (b"", b"\x16\x03\x01\x40\x00\x01", b"FRE")  # Silence, and the start of each kind of connection.


@dataclass(frozen=True)
class Daemon:
    binary: Path
    state: Path
    port: int
    pid: int

    def ask(self, *arguments: object) -> dict[str, Any]:
        """The command's last event."""
        argv = [str(part) for part in (self.binary, *arguments, "--state-dir", self.state, "--json")]
        last: dict[str, Any] = json.loads(subprocess.check_output(argv, timeout=120).splitlines()[-1])
        return last

    def node(self) -> dict[str, Any]:
        output = subprocess.check_output(
            [self.binary, "status", "--state-dir", self.state, "--json"], timeout=120
        )
        node: dict[str, Any] = json.loads(output.splitlines()[0])
        return node

    def holdings(self) -> str:
        node = self.node()
        return f"{node['resident_bytes'] / 2**20:.0f} MiB, {node['open_descriptors']} descriptors"


@contextmanager
def running_daemon(binary: Path, folder: Path, *more_flags: str, port: int = 0) -> Iterator[Daemon]:
    flags = [
        "--state-dir",
        str(folder / "state"),
        "--download-dir",
        str(folder / "in"),
        "--config",
        "/dev/null",
    ]
    argv = [
        str(binary),
        "daemon",
        "--listen",
        f"127.0.0.1:{port}",
        "--no-discovery",
        "--json",
        *flags,
        *more_flags,
    ]
    folder.mkdir(exist_ok=True)
    with (
        (folder / "events").open("w") as events,
        subprocess.Popen(argv, stdout=events, stderr=subprocess.DEVNULL) as process,
    ):
        try:
            while "\n" not in (lines := (folder / "events").read_text()) and process.poll() is None:
                time.sleep(0.05)
            listen = json.loads(lines.splitlines()[0])["listen"]
            yield Daemon(binary, folder / "state", int(listen.rpartition(":")[2]), process.pid)
        finally:
            process.terminate()


def _rate(seed: Daemon, fetcher: Daemon, link: str, idle_connections: int) -> float:
    with ExitStack() as sockets:
        for number in range(idle_connections):
            for daemon in (seed, fetcher):
                connection = sockets.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
                connection.send(_GREETINGS[number % len(_GREETINGS)])
        time.sleep(0.3)  # Until they have been accepted, and are idle.
        seconds: float = fetcher.ask("add", link, "--wait")["seconds"]
    fetcher.ask("remove", link, "--delete")
    return _FILE_BYTES / seconds / 1e6


def _beside_idle_connections(seed: Daemon, fetcher: Daemon, folder: Path) -> None:
    (folder / "large").write_bytes(os.urandom(_FILE_BYTES))
    link = seed.ask("add", folder / "large")["link"]
    rates_by_count: dict[int, list[float]] = {0: [], _IDLE_CONNECTIONS: []}
    for run in range(_RUNS):
        for count in sorted(rates_by_count, reverse=run % 2 == 1):  # Neither always goes first.
            rates_by_count[count].append(_rate(seed, fetcher, link, count))
    for count, rates in rates_by_count.items():
        spread = f"{min(rates):.0f} to {max(rates):.0f}"
        print(f"{count} idle connections: {statistics.median(rates):.0f} MB/s ({spread})")
    seed.ask("remove", link, "--delete")


def _as_shares_come_and_go(seed: Daemon, fetcher: Daemon, folder: Path) -> None:
    def report(when: str) -> None:
        time.sleep(1)  # Files are closed, and memory is returned, in the background.
        print(f"{when}: seed {seed.holdings()}; fetcher {fetcher.holdings()}")

    report("no shares")
    for _ in range(_ROUNDS):
        names = [f"file{number}" for number in range(_SHARES)]
        for name in names:
            (folder / name).write_bytes(os.urandom(100_000))
            fetcher.ask("add", seed.ask("add", folder / name)["link"], "--wait")
        report(f"{_SHARES} shares")
        for name in names:
            for daemon in (fetcher, seed):
                daemon.ask("remove", name, "--delete")
        report("all removed")


def main(binary: Path) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        seed, fetcher = (
            stack.enter_context(running_daemon(binary, folder / name)) for name in ("seed", "fetcher")
        )
        _beside_idle_connections(seed, fetcher, folder)
        _as_shares_come_and_go(seed, fetcher, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/bin/freshet").resolve())
