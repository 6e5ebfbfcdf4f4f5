"""Daemons and a stand-in for the hub, on loopback."""

import functools
import http.client
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testbed.daemon_load import Daemon, running_daemon
from testbed.hub import client_environment
from testbed.hub_origin import HubOrigin

FRESHET = (
    Path(os.environ.get("FRESHET_BIN", Path(__file__).parents[2] / "build-check/bin")).resolve() / "freshet"
)
OLD_CLIENT = Path(sys.prefix, "old-hub-client")  # tools/install-deps puts the last 0.x release there.
PATIENCE_SECONDS = 60  # Reached only by a test that fails.
WEIGHTS = "/org/model/resolve/main/weights.safetensors"

_identities = tempfile.TemporaryDirectory(prefix="freshet-identities-")


@functools.cache
def _identity(number: int) -> Path:
    folder = Path(_identities.name, str(number))
    subprocess.run([FRESHET, "id", "--state-dir", folder], check=True, capture_output=True)
    return folder


def contents(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class HubCase(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="freshet-hub-")))
        self.origin = self.enterContext(closing(HubOrigin()))
        self.weights = random.Random(1).randbytes(6_000_000)
        self.model = self.make_folder(
            "model",
            {
                "weights.safetensors": self.weights,
                "config.json": b"{}",
                "empty": b"",
                "sub/ü 100%#.txt": b"odd",
                "sub/twin.json": b"{}",
            },
        )
        self.commit = self.origin.commit("models/org/model", self.model)
        self.key = self.folder / "fleet.key"
        self.key.write_text("a secret of the whole fleet\n")

    def make_folder(self, name: str, files: dict[str, bytes]) -> Path:
        for path, content in files.items():
            (self.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name / path).write_bytes(content)
        return self.folder / name

    def home(self, number: int) -> Path:
        home = self.folder / f"node-{number}"
        if not home.exists():
            shutil.copytree(_identity(number), home / "state")
        return home

    def flags(self, *more: object) -> list[str]:
        return ["--backend", "cpu", "--hub-origin", self.origin.url, *map(str, more)]

    def daemon(self, *flags: object, number: int = 0) -> Daemon:
        return self.enterContext(
            running_daemon(FRESHET, self.home(number), *self.flags("--hub-mirror", 0, *flags))
        )

    def fleet(self, size: int) -> list[Daemon]:
        daemons: list[Daemon] = []
        for number in range(size):
            peers = [f"--peer=127.0.0.1:{daemon.port}" for daemon in daemons]
            daemons.append(self.daemon("--fleet-key", self.key, *peers, number=number))
        self.wait_until(lambda: all(daemon.node()["fleet_peers"] == size - 1 for daemon in daemons))
        return daemons

    def wait_until(self, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not holds():
            self.assertLess(time.monotonic(), deadline, "gave up waiting")
            time.sleep(0.05)

    def begin(
        self, daemon: Daemon, target: str, method: str = "GET", **headers: str
    ) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(daemon.node()["hub_mirror"], timeout=PATIENCE_SECONDS)
        self.addCleanup(connection.close)
        connection.request(method, target, headers=headers)
        return connection

    def get(self, daemon: Daemon, target: str, method: str = "GET", **headers: str) -> Reply:
        response = self.begin(daemon, target, method, **headers).getresponse()
        return Reply(response.status, response.headers, response.read())

    def download(self, daemon: Daemon, target: str = WEIGHTS) -> bytes:
        """Tries again after a cut body, as the hub's client does."""
        for _ in range(5):
            try:
                reply = self.get(daemon, target)
            except (http.client.IncompleteRead, ConnectionError):
                continue
            self.assertEqual(reply.status, 200, reply.body[:300])
            return reply.body
        raise AssertionError("every answer was cut")

    def client(self, daemon: Daemon | None, program: str, is_old: bool = False, **variables: str) -> str:
        """Runs Python that has all of huggingface_hub's names, and returns what it prints."""
        endpoint = f"http://{daemon.node()['hub_mirror']}" if daemon else self.origin.url
        environment = (
            client_environment(endpoint, self.folder / ("old-home" if is_old else "home")) | variables
        )
        if is_old:
            environment["PYTHONPATH"] = str(OLD_CLIENT)
        start = f"import huggingface_hub as hub; assert hub.__version__.startswith('0.') == {is_old}\n"
        done = subprocess.run(
            [sys.executable, "-c", start + program],
            env=environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.strip()

    def freshet(self, *arguments: object, number: int = 0, **variables: str) -> dict[str, Any]:
        """The command's last event, which may be an error."""
        local = self.flags("--listen", "127.0.0.1:0", "--no-discovery") if arguments[0] == "fetch" else []
        argv = [
            str(part)
            for part in (FRESHET, *arguments, *local, "--json", "--state-dir", self.home(number) / "state")
        ]
        environment = {"HOME": str(self.folder), "HF_HOME": str(self.folder / "home"), **variables}
        done = subprocess.run(
            argv, cwd=self.folder, env=environment, capture_output=True, timeout=PATIENCE_SECONDS
        )
        event: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
        self.assertEqual(done.returncode != 0, event["event"] == "error", done.stderr)
        return event

    def assert_same(self, found: object, wanted: object) -> None:
        self.assertTrue(found == wanted, "the bytes differ")  # Without megabytes of differences.
