"""The real `freshet-lab`, and its workbench on loopback."""

import http.client
import json
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

REPOSITORY = Path(__file__).resolve().parents[2]
LAB = Path(os.environ.get("FRESHET_BIN", REPOSITORY / "build-check/bin")).resolve() / "freshet-lab"
TIMEOUT_SECONDS = 120  # Only a bound on a hang.

Event = dict[str, Any]


def of_kind(events: list[Event], kind: str) -> list[Event]:
    return [event for event in events if event["event"] == kind]


@unittest.skipUnless(LAB.exists(), "freshet-lab is not built; set FRESHET_BIN")
class LabCase(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))

    def lab(self, *arguments: str | Path, status: int = 0) -> str:
        """Its standard output or, if it is to fail, its error."""
        done = subprocess.run(
            [LAB, *arguments], cwd=self.folder, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout if status == 0 else done.stderr


class WorkbenchCase(LabCase):
    backend = "cpu"

    def setUp(self) -> None:
        super().setUp()
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()
        self.server = self.enterContext(
            subprocess.Popen(
                [LAB, "serve", "--listen", "127.0.0.1:0", "--backend", self.backend],
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                env={**os.environ, "TMPDIR": str(self.scratch)},
            )
        )
        self.addCleanup(self.server.terminate)
        assert self.server.stdout is not None
        self.address: str = self.server.stdout.readline().strip()
        self.host = urlsplit(self.address).netloc
        self.root = urlsplit(self.address).path

    def send(
        self, target: str, body: bytes | None = None, headers: dict[str, str] | None = None, method: str = ""
    ) -> tuple[int, bytes]:
        connection = http.client.HTTPConnection(self.host, timeout=TIMEOUT_SECONDS)
        try:
            connection.request(method or ("GET" if body is None else "POST"), target, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def get(self, path: str) -> bytes:
        status, body = self.send(self.root + path)
        self.assertEqual(status, 200, body)
        return body

    def events(self, path: str) -> list[Event]:
        return [json.loads(line) for line in self.get(path).splitlines()]

    def try_start(self, kind: str, settings: dict[str, str], file: bytes = b"") -> tuple[int, bytes]:
        return self.send(f"{self.root}start/{kind}", json.dumps(settings).encode() + b"\n" + file)

    def start(self, kind: str, settings: dict[str, str], file: bytes = b"") -> str:
        status, body = self.try_start(kind, settings, file)
        self.assertEqual(status, 202, body)
        return f"jobs/{json.loads(body)['job']}"

    def finish(self, job: str, state: str = "done") -> list[Event]:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.events(f"{job}/events/1000000")[-1]["state"] == "running" and time.monotonic() < deadline:
            time.sleep(0.005)
        events = self.events(f"{job}/events/0")
        self.assertEqual(events[-1]["state"], state, events[-1])
        return events
