"""Measures a channel on loopback: how soon followers switch, and how much of an update travels."""

import hashlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from testbed.daemon_load import Daemon, running_daemon

_FOLLOWERS = 8
_RELEASES = 5
_SHARD_BYTES = 256 << 20
_PATIENCE_SECONDS = 120


def _seconds_until(holds: Callable[[], bool], start: float) -> float:
    while not holds():
        if time.monotonic() - start > _PATIENCE_SECONDS:
            raise TimeoutError("a follower did not switch")
        time.sleep(0.005)
    return time.monotonic() - start


def _time_to_switch(publisher: Daemon, folder: Path) -> None:
    """A release of a few bytes moves at once, so this is the time to hear of it and switch."""
    source = folder / "version"
    source.write_text("first")
    link = publisher.ask("publish", "small", source)["link"]
    homes = [folder / f"follower-{number}" for number in range(_FOLLOWERS)]

    def all_have(text: str, among: list[Path]) -> Callable[[], bool]:
        return lambda: all((home / "in/small").read_text() == text for home in among)

    with ExitStack() as stack:
        for home in homes[1:]:
            stack.enter_context(running_daemon(publisher.binary, home)).ask("add", link, "--wait")
        with running_daemon(publisher.binary, homes[0]) as sleeper:
            sleeper.ask("add", link, "--wait")
            seconds = []
            for release in range(_RELEASES):
                time.sleep(1)
                source.write_text(str(release))
                start = time.monotonic()
                publisher.ask("publish", "small", source)
                seconds.append(_seconds_until(all_have(str(release), homes), start))
        print(f"followers switch in {statistics.median(seconds):.2f} s, at most {max(seconds):.2f} s")
        source.write_text("last")
        publisher.ask("publish", "small", source)
        _seconds_until(all_have("last", homes[1:]), time.monotonic())
        publisher.ask("pause", "small")
        start = time.monotonic()
        with running_daemon(publisher.binary, homes[0]):
            late = _seconds_until(all_have("last", homes[:1]), start)
        print(f"one that was off switches {late:.2f} s after its start, with the publisher away")


def _bytes_of_updates(publisher: Daemon, follower: Daemon, model: Path) -> None:
    def report(what: str, *command: object) -> None:
        publisher.ask(*command)
        publisher.ask("status", "model", "--wait-for", 1)
        share = follower.ask("list")
        moved = share["bytes_received"]
        print(f"{what}: {moved} bytes, {moved / _SHARD_BYTES:.3%} of a shard, in {share['seconds']:.2f} s")

    follower.ask("add", publisher.ask("publish", "model", model)["link"], "--wait")
    shard = model / "1.safetensors"
    shard.write_bytes(b" " * 8 + shard.read_bytes())
    report("a header grows by 8 bytes", "publish", "model", model)
    report("rollback", "rollback", "model")
    shard.write_bytes(os.urandom(_SHARD_BYTES))
    report("a shard is new", "publish", "model", model)


def _one_file_to_standard_output(publisher: Daemon, model: Path) -> None:
    link = publisher.ask("link", "model")["link"]
    local = ("--listen", "127.0.0.1:0", "--no-discovery", "--state-dir", model.with_name("reader"))
    argv = [publisher.binary, "fetch", link, "--include", "2.safetensors", "-o", "-", *local]
    start = time.monotonic()
    sent_before = publisher.node()["bytes_sent"]
    with subprocess.Popen(list(map(str, argv)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as fetch:
        digest = hashlib.sha256()
        peak_kib = 0
        while fetch.stdout and (piece := fetch.stdout.read(1 << 20)):
            digest.update(piece)
            status = Path(f"/proc/{fetch.pid}/status").read_text()
            peak_kib = max(
                [peak_kib, *(int(line.split()[1]) for line in status.splitlines() if "VmHWM" in line)]
            )
    seconds = time.monotonic() - start
    if (
        fetch.returncode != 0
        or digest.digest() != hashlib.sha256((model / "2.safetensors").read_bytes()).digest()
    ):
        raise RuntimeError("the output differs from the file")
    sent = (publisher.node()["bytes_sent"] - sent_before) / _SHARD_BYTES
    print(
        f"a shard to standard output: {sent:.4f} sent in {seconds:.2f} s, {peak_kib / 1024:.0f} MiB at most"
    )


def main(binary: Path) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        publisher = stack.enter_context(running_daemon(binary, folder / "publisher"))
        _time_to_switch(publisher, folder)
        model = folder / "model"
        model.mkdir()
        for shard in range(4):
            (model / f"{shard}.safetensors").write_bytes(os.urandom(_SHARD_BYTES))
        with running_daemon(binary, folder / "follower") as follower:
            _bytes_of_updates(publisher, follower, model)
        _one_file_to_standard_output(publisher, model)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/bin/freshet").resolve())
