"""uftp and udpcast as contenders. They are unencrypted, and their receivers listen before the clock runs."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from testbed.bounds import bottleneck_mbit
from testbed.contender import Stage, host_name
from testbed.lan import script
from testbed.process import Process
from testbed.scenario import SEED, Case
from testbed.system import BenchError

# uftp's rate has to be set by hand, and it counts neither its own headers nor those below it.
_UFTP_BLOCK_BYTES = 1440
_UFTP_SHARE_OF_LINK = 0.95


def _uftp(stage: Stage, host: int) -> list[object]:
    if host != SEED:
        folder = stage.workspace.home(host)
        return ["uftpd", "-d", "-q", "-I", "eth0", "-U", hex(host), "-F", "@LOG", "-B", 4 << 20, "-D", folder]
    kbit = round((bottleneck_mbit(stage.case) or 1000) * 1e6 / 1024 * _UFTP_SHARE_OF_LINK)
    receivers = ",".join(map(hex, stage.case.fetchers))
    timing = ["-R", kbit, "-b", _UFTP_BLOCK_BYTES, "-r", "0.01:0.01:1"]
    return ["uftp", "-I", "eth0", "-H", receivers, *timing, stage.workspace.source]


def _udpcast(stage: Stage, host: int) -> list[object]:
    common = ["--interface", "eth0", "--nokbd", "--no-progress"]
    if host != SEED:
        return ["udp-receiver", *common, "--nosync", "--file", stage.workspace.copy(host)]
    audience = ["--full-duplex", "--min-receivers", len(stage.case.fetchers), "--rexmit-hello-interval", 10]
    return ["udp-sender", *common, *audience, "--file", stage.workspace.source]


@dataclass(frozen=True)
class Multicaster:
    name: str
    program: str
    command: Callable[[Stage, int], list[object]]
    mark_of_completion: str

    def require(self) -> None:
        if not shutil.which(self.program):
            raise BenchError(f"{self.name} is missing; run tools/install-deps --bench")

    def enters(self, case: Case) -> bool:
        return case.multicasts and not (case.attack or case.late or case.rival_stream)

    def start(self, stage: Stage) -> list[Process]:
        self.require()
        return [self._start(stage, host) for host in stage.case.hosts]

    def useless_share(self, complete: dict[str, Any]) -> None:
        return None

    def _start(self, stage: Stage, host: int) -> Process:
        wrapper = [*script("multicast_peer.py"), "receive" if host else "send", self.mark_of_completion]
        return stage.processes.start(
            host_name(host), stage.lan.on(host, *wrapper, *self.command(stage, host))
        )


MULTICASTERS = (
    Multicaster("uftp", "uftp", _uftp, "RESULT;"),
    Multicaster("udpcast", "udp-sender", _udpcast, "Transfer complete"),
)
