"""What every test on a LAN starts from. Freshet only ever runs inside the namespaces."""

import functools
import os
import random
import shutil
import tempfile
import time
import unittest
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from topology import Host, Topology

from testbed.process import Process, Processes
from testbed.system import BenchError, run

FRESHET = (
    Path(os.environ.get("FRESHET_BIN", Path(__file__).parents[2] / "build-check/bin")).resolve() / "freshet"
)
PATIENCE_SECONDS = 60  # Reached only by a test that fails.

_identities = tempfile.TemporaryDirectory(prefix="freshet-identities-")


@functools.cache
def _obstacle() -> str | None:
    try:
        with Topology() as topology:
            topology.plug(topology.add_host(), "10.77.0.1/24")
    except BenchError as error:
        return str(error)
    return None


@functools.cache
def _identity(number: int) -> Path:
    folder = Path(_identities.name, str(number))
    run(FRESHET, "id", "--state-dir", folder)
    return folder


def without_hints(link: str) -> str:
    return link.partition("@")[0]


def hints_of(link: str) -> list[str]:
    return link.split("@")[1:]


class LanCase(unittest.TestCase):
    def setUp(self) -> None:
        if obstacle := _obstacle():
            self.skipTest(f"network namespaces need root and iproute2: {obstacle}")
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="freshet-lan-")))
        self.topology = self.enterContext(Topology())
        self.processes = self.enterContext(Processes())
        self.source = self.make_file("source", 200_000)
        self._no_config = {"XDG_CONFIG_HOME": str(self.folder)}

    def make_file(self, name: str, size: int) -> Path:
        path = self.folder / name
        path.write_bytes(random.Random(name).randbytes(size))
        return path

    def host(self, *addresses: str, lan: str = "lan", multicast: bool = True) -> Host:
        host = self.topology.add_host()
        if addresses:
            self.topology.plug(host, *addresses, lan=lan, multicast=multicast)
        return host

    def state(self, host: Host) -> Path:
        folder = self.folder / f"state-{host.number}"
        if not folder.exists():
            shutil.copytree(_identity(host.number), folder)
        return folder

    def start(
        self, host: Host, *arguments: object, wrapper: Sequence[object] = (), is_peer: bool = True
    ) -> Process:
        peer_flags = ("-vv", "--backend", "cpu") if is_peer else ()
        flags = ("--json", *peer_flags, "--state-dir", self.state(host))
        argv = host.command(*wrapper, FRESHET, *arguments, *flags)
        return self.processes.start(f"{arguments[0]} on host {host.number}", argv, self._no_config)

    def ask(self, host: Host, *arguments: object, event: str) -> list[dict[str, Any]]:
        """Runs a command against the host's daemon, and returns its events of one kind."""
        argv = host.command(FRESHET, *arguments, "--json", "--state-dir", self.state(host))
        command = self.processes.start(str(arguments[0]), argv, self._no_config)
        self.processes.listen_until(lambda: command.has_ended, time.monotonic() + PATIENCE_SECONDS)
        self.processes.kill(command)
        self.assertEqual(command.every_event("error"), [])
        return command.every_event(event)

    def seed(self, host: Host, *flags: object) -> str:
        return self.link_of(self.start(host, "seed", self.source, *flags))

    def link_of(self, seed: Process) -> str:
        return str(self.processes.expect(seed, "link", PATIENCE_SECONDS)["link"])

    def link_of_stopped_seed(self, host: Host) -> str:
        seed = self.start(host, "seed", self.source)
        link = self.link_of(seed)
        self.processes.kill(seed)
        return link

    def fetch(self, host: Host, link: str, *flags: object, wrapper: Sequence[object] = ()) -> Process:
        copy = Path(tempfile.mkdtemp(dir=self.folder), "copy")
        return self.start(host, "fetch", link, "-o", copy, *flags, wrapper=wrapper)

    def wait_until(self, what: str, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not holds():
            self.assertLess(time.monotonic(), deadline, f"gave up waiting until {what}")
            self.processes.listen_until(lambda: False, time.monotonic() + 0.05)

    def assert_is_copy(self, copy: Path, source: Path) -> None:
        self.assertTrue(copy.read_bytes() == source.read_bytes(), f"{copy} differs from its source")

    def assert_completes(self, fetch: Process) -> None:
        copy = Path(self.processes.expect(fetch, "complete", PATIENCE_SECONDS)["path"])
        self.assert_is_copy(copy, self.source)
        self.processes.kill(fetch)  # Or the next fetch might find this one instead of the seed.

    def failure_of(self, fetch: Process) -> str:
        return str(self.processes.expect(fetch, "error", PATIENCE_SECONDS)["message"])
