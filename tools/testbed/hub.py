"""Measures the hub mirror: a fleet behind a slow link to the origin, and a file that a host holds."""

import filecmp
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from testbed.daemon_load import running_daemon
from testbed.hub_origin import HubOrigin
from testbed.lan import Lan, address, script
from testbed.process import Process, Processes
from testbed.scenario import Link, Network
from testbed.system import BenchError

_HOSTS = 8
_SHARDS = 8
_SHARD_BYTES = 16_000_000
_LAN_MBIT = 100
_HELD_BYTES = 1 << 30
_RUNS = 3
_HELD_RUNS = 9
_MIRROR = "http://127.0.0.1:7443"


@dataclass(frozen=True)
class Download:
    seconds: float  # Until the last client has all.
    copies: float  # That the origin sent.


def client_environment(endpoint: str, home: Path) -> dict[str, str]:
    quiet = dict.fromkeys(
        ("HF_HUB_DISABLE_UPDATE_CHECK", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"), "1"
    )
    return {"HF_ENDPOINT": endpoint, "HF_HOME": str(home), "no_proxy": "*", "NO_PROXY": "*", **quiet}


def write_model(folder: Path, shard_bytes: int) -> Path:
    folder.mkdir()
    (folder / "config.json").write_text("{}")
    for shard in range(_SHARDS):
        (folder / f"model-{shard}.safetensors").write_bytes(random.Random(shard).randbytes(shard_bytes))
    return folder


def _start_daemons(binary: Path, lan: Lan, processes: Processes, origin: str, folder: Path) -> None:
    (folder / "key").write_text(os.urandom(16).hex())
    flags = (
        "--hub-mirror",
        "--hub-origin",
        origin,
        "--fleet-key",
        folder / "key",
        "--config",
        "/dev/null",
        "--json",
    )
    daemons = [
        processes.start(
            f"daemon {host}",
            lan.on(host, binary, "daemon", *flags, "--state-dir", folder / f"state-{host}"),
            {"no_proxy": "*"},
        )
        for host in range(1, _HOSTS + 1)
    ]
    for daemon in daemons:
        processes.expect(daemon, "ready")
    processes.listen_until(lambda: False, time.monotonic() + 2)  # Until they have met.


def download(binary: Path | None, model: Path, lan_mbit: float) -> Download:
    """Every host calls snapshot_download at once. Without a binary, one host asks the origin itself."""
    links = (Link(lan_mbit / 4, lan_mbit / 4), *[Link(lan_mbit, lan_mbit)] * _HOSTS)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=model.parent)))
        lan = stack.enter_context(Lan(Network(links)))
        processes = stack.enter_context(Processes())
        origin = processes.start("origin", lan.on(0, *script("hub_origin.py"), model, address(0)))
        url = processes.expect(origin, "ready")["url"]
        if binary:
            _start_daemons(binary, lan, processes, url, folder)
        clients: list[Process] = []
        for host in range(1, _HOSTS + 1) if binary else [1]:
            environment = client_environment(_MIRROR if binary else url, folder / f"home-{host}")
            environment["HF_HUB_DISABLE_XET"] = "1"  # The stand-in lists xet hashes, but does not serve them.
            clients.append(
                processes.start(f"client {host}", lan.on(host, *script("hub_client.py")), environment)
            )
        for client in clients:
            processes.expect(client, "ready")
        start = time.monotonic()
        for client in clients:
            client.release()
        names = [path.name for path in model.iterdir()]
        for copy in [processes.expect(client, "complete")["path"] for client in clients]:
            if filecmp.cmpfiles(model, copy, names, shallow=False)[0] != names:
                raise BenchError(f"{copy} differs from the model")
        if logs := os.environ.get("FRESHET_BENCH_LOGS"):
            processes.save_output(Path(logs), start)
        seconds = max(client.events["complete"].time for client in clients) - start
        return Download(
            seconds,
            origin.events["sent"].fields["bytes"] / sum(path.stat().st_size for path in model.iterdir()),
        )


def _measure_fleet(binary: Path, folder: Path) -> None:
    model = write_model(folder / "model", _SHARD_BYTES)
    direct = download(None, model, _LAN_MBIT)
    print(f"one direct download: {direct.seconds:.2f} s", flush=True)
    for _ in range(_RUNS):
        fleet = download(binary, model, _LAN_MBIT)
        print(
            f"{_HOSTS} hosts: {fleet.seconds:.2f} s, {fleet.seconds / direct.seconds:.3f} times that;",
            f"the origin sent {fleet.copies:.3f} copies",
            flush=True,
        )


def _megabytes_a_second(url: str) -> float:
    report = subprocess.check_output(
        [
            "curl",
            "--silent",
            "--fail",
            "--noproxy",
            "*",
            "--output",
            os.devnull,
            "--write-out",
            "%{speed_download}",
            url,
        ],
        timeout=120,
    )
    return float(report) / 1e6


def _measure_held_file(binary: Path, folder: Path) -> None:
    """Beside nginx with sendfile, which is as fast as a plain server gets."""
    (folder / "held").mkdir()
    (folder / "held/file").write_bytes(os.urandom(_HELD_BYTES))
    with socket.create_server(("127.0.0.1", 0)) as unused:
        plain_address = f"127.0.0.1:{unused.getsockname()[1]}"
    scratch = " ".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "fastcgi", "proxy", "scgi", "uwsgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {scratch} "
        f"access_log off; sendfile on; server {{ listen {plain_address}; root {folder}/held; }} }}"
    )
    with ExitStack() as stack:
        origin = stack.enter_context(closing(HubOrigin()))
        origin.commit("models/org/model", folder / "held")
        stack.enter_context(Processes()).start(
            "nginx", ["nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
        )
        daemon = stack.enter_context(
            running_daemon(binary, folder / "daemon", "--hub-mirror", "0", "--hub-origin", origin.url)
        )
        mirrored = f"http://{daemon.node()['hub_mirror']}/org/model/resolve/main/file"
        print(f"a file that is not held: {_megabytes_a_second(mirrored):.0f} MB/s")
        rates = [
            (_megabytes_a_second(mirrored), _megabytes_a_second(f"http://{plain_address}/file"))
            for _ in range(_HELD_RUNS)
        ]
    mirror, plain = map(statistics.median, zip(*rates, strict=True))
    print(f"a held file: {mirror:.0f} MB/s, {mirror / plain:.2f} of nginx's {plain:.0f} MB/s")


if __name__ == "__main__":
    for measure in (_measure_held_file, _measure_fleet):
        with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
            measure(Path(sys.argv[1] if len(sys.argv) > 1 else "build/bin/freshet").resolve(), Path(scratch))
