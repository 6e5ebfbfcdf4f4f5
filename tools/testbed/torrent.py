"""libtorrent as a contender: on its defaults, or tuned for each kind of case."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from testbed.contender import Stage, host_name
from testbed.lan import address, script
from testbed.process import Process
from testbed.scenario import SEED, Case
from testbed.system import BenchError, run
from testbed.units import MIB


@dataclass(frozen=True)
class Profile:
    settings: dict[str, int] = field(default_factory=dict)
    piece_bytes: int = 0  # 0 lets libtorrent choose.


_ENCRYPTION_DISABLED = 2

_EAGER_PLAIN_TCP = {
    "enable_incoming_utp": False,
    "enable_outgoing_utp": False,
    "in_enc_policy": _ENCRYPTION_DISABLED,
    "out_enc_policy": _ENCRYPTION_DISABLED,
    "connection_speed": 500,
    "listen_queue_size": 256,
    "min_reconnect_time": 1,
    "smooth_connects": False,
    "tick_interval": 100,
    "torrent_connect_boost": 255,
    "unchoke_slots_limit": -1,
}

# With longer queues of requests, the fetchers ask the seed for the same pieces.
_FOR_A_SWARM = Profile(
    _EAGER_PLAIN_TCP | {"max_allowed_in_request_queue": 2, "whole_pieces_threshold": 0},
    piece_bytes=16 << 10,
)

_FOR_A_FAST_LINK = Profile(
    _EAGER_PLAIN_TCP
    | {
        "max_out_request_queue": 1500,
        "max_peer_recv_buffer_size": 5 * MIB,
        "send_buffer_low_watermark": MIB,
        "send_buffer_watermark": 3 * MIB,
        "send_buffer_watermark_factor": 150,
        "send_not_sent_low_watermark": MIB // 2,
    },
    piece_bytes=4 * MIB,
)


def libtorrent_version(python: Path) -> str:
    try:
        return run(python, "-c", "import libtorrent; print(libtorrent.__version__)").strip()
    except BenchError:
        raise BenchError("libtorrent is missing; run tools/install-deps --bench") from None


@dataclass(frozen=True)
class Torrent:
    python: Path
    is_tuned: bool

    @property
    def name(self) -> str:
        return "libtorrent-tuned" if self.is_tuned else "libtorrent"

    def enters(self, case: Case) -> bool:
        return not case.is_for_freshet_alone

    def start(self, stage: Stage) -> list[Process]:
        profile = self._profile(stage.case)
        run(*self._command(stage, SEED, "--create", profile.piece_bytes))
        seed = self._start(stage, SEED, profile)
        stage.processes.expect(seed, "complete")
        return [seed, *(self._start(stage, host, profile) for host in stage.case.fetchers)]

    def useless_share(self, complete: dict[str, Any]) -> float:
        return float(complete["useless_bytes"] / max(1, complete["bytes"]))

    def _profile(self, case: Case) -> Profile:
        if not self.is_tuned:
            return Profile()
        return _FOR_A_SWARM if case.is_shaped else _FOR_A_FAST_LINK

    def _command(self, stage: Stage, host: int, *flags: object) -> list[object]:
        file = stage.workspace.source if host == SEED else stage.workspace.copy(host)
        torrent = stage.workspace.home(SEED) / "payload.torrent"
        return stage.lan.on(host, *script("torrent_peer.py", self.python), file, torrent, *flags)

    def _start(self, stage: Stage, host: int, profile: Profile) -> Process:
        flags: list[object] = ["--listen", address(host), "--settings", json.dumps(profile.settings)]
        for earlier in range(host):  # A full mesh.
            flags += ["--peer", address(earlier)]
        return stage.processes.start(host_name(host), self._command(stage, host, *flags))
