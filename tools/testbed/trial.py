"""One timed run of one contender."""

import heapq
import itertools
import os
import signal
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from testbed.bounds import bottleneck_mbit
from testbed.comparison import difference
from testbed.contender import Contender, Stage
from testbed.floors import Floor
from testbed.fuse import Fuse
from testbed.lan import Lan, address, script
from testbed.memory import WarmMemory
from testbed.process import Processes
from testbed.results import Fault, HostResult, Run, missed_fault
from testbed.scenario import SEED, Case, DropOff
from testbed.system import stolen_seconds
from testbed.workspace import Workspace

_FREEZE_AT_FLOORS = 1 / 3
_PATIENCE_FLOORS = 3
_PATIENCE_SECONDS = 10
_SLOWEST_UNSHAPED_BYTES_PER_SECOND = 20e6
_TOP_UP_SECONDS = 0.04
_SHORTEST_POLL_SECONDS = 0.01
_RIVAL_COPIES = 100  # More than any run has time for.


class _Trial:
    def __init__(self, stage: Stage, contender: Contender, floor: Floor) -> None:
        self._stage, self._case, self._contender, self._floor = stage, stage.case, contender, floor
        self._peers = contender.start(stage)
        for host in self._case.fetchers:
            stage.processes.expect(self._peers[host], "ready")
        if self._case.rival_stream:
            self._start_rival_stream(*self._case.rival_stream)
        if self._case.copies_on_disk:
            os.sync()  # Or the fetcher's own syncs would write back what the last run left.
        self._memory = WarmMemory(self._case.size * len(self._case.fetchers))
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._agenda_order = itertools.count()
        self._fault: Fault | None = None
        self._cpu_before = [peer.cpu_seconds() for peer in self._peers]
        self._stolen_before = stolen_seconds()
        self.started = time.monotonic()

    def race(self) -> None:
        case, floor_seconds = self._case, self._floor.seconds
        for host in case.hosts:  # A seed that serves already takes no notice.
            self._at(self._joins_after_seconds(host), self._peers[host].release)
        if case.frozen:
            self._at(
                floor_seconds * _FREEZE_AT_FLOORS, partial(self._inject_fault, [case.frozen], signal.SIGSTOP)
            )
        if case.kill_seed_after_copies:
            self._at(0, partial(self._watch_seed, Fuse(case.kill_seed_after_copies)))
        if case.drop_off:
            self._at(0, partial(self._watch_drop_off, case.drop_off))

        patience = (_PATIENCE_FLOORS + case.late_by_floors) * floor_seconds + _PATIENCE_SECONDS
        patience += case.extra_patience_seconds
        if not case.is_shaped:
            patience += case.size / _SLOWEST_UNSHAPED_BYTES_PER_SECOND
        self._at(patience, self._agenda.clear)
        with self._memory:
            self._top_up_memory()
            while self._agenda and not self._stage.processes.listen_until(self._is_over, self._agenda[0][0]):
                heapq.heappop(self._agenda)[2]()

    def result(self) -> Run:
        cpu_seconds = [
            peer.cpu_seconds() - before for peer, before in zip(self._peers, self._cpu_before, strict=True)
        ]
        stolen = stolen_seconds() - self._stolen_before
        self._stage.processes.stop()
        hosts = tuple(self._host_result(host, cpu_seconds[host]) for host in self._case.hosts)
        missed = missed_fault(self._case, self._fault)
        found = (missed, *map(self._failure, self._case.timed_fetchers))
        failures = tuple(dict.fromkeys(filter(None, found)))
        seconds = None if failures else max(hosts[host].seconds or 0 for host in self._case.timed_fetchers)
        case, name = self._case, self._contender.name
        return Run(
            case.name,
            name,
            case.size,
            self._floor.seconds,
            seconds,
            hosts,
            failures,
            self._fault,
            stolen,
            max((size / self._floor.wire_bytes for size in self._stage.lan.bytes_into_racks()), default=None),
        )

    def _start_rival_stream(self, sender: int, receiver: int) -> None:
        lan, processes = self._stage.lan, self._stage.processes
        arguments = (address(receiver), _RIVAL_COPIES * self._case.size)
        sink = processes.start(
            "rival receiver", lan.on(receiver, *script("plain_copy.py"), "receive", *arguments)
        )
        processes.expect(sink, "ready")
        processes.start("rival sender", lan.on(sender, *script("plain_copy.py"), "send", *arguments))

    def _at(self, seconds: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (self.started + seconds, next(self._agenda_order), action))

    def _joins_after_seconds(self, host: int) -> float:
        return self._floor.seconds * self._case.late_by_floors if host in self._case.late else 0

    def _is_over(self) -> bool:
        timed = (self._peers[host] for host in self._case.timed_fetchers)
        return all("complete" in peer.events or peer.has_ended for peer in timed)

    def _top_up_memory(self) -> None:
        self._memory.top_up()
        self._at(time.monotonic() - self.started + _TOP_UP_SECONDS, self._top_up_memory)

    def _watch_seed(self, fuse: Fuse) -> None:
        copies = self._stage.lan.sent_bytes(SEED) / self._floor.wire_bytes
        elapsed = time.monotonic() - self.started
        bottleneck, uplink = bottleneck_mbit(self._case), self._case.network.links[SEED].up_mbit
        copy_seconds = self._floor.seconds * (bottleneck / uplink if bottleneck and uplink else 1)
        if fuse.blows(elapsed / copy_seconds, copies):
            self._inject_fault([SEED], signal.SIGKILL)
            return
        soonest = (1 - copies) * copy_seconds
        self._at(elapsed + max(soonest, _SHORTEST_POLL_SECONDS), partial(self._watch_seed, fuse))

    def _watch_drop_off(self, drop_off: DropOff) -> None:
        elapsed = time.monotonic() - self.started
        if not self._peers[SEED].has_ended and elapsed < drop_off.gone_by_seconds:
            self._at(elapsed + _SHORTEST_POLL_SECONDS, partial(self._watch_drop_off, drop_off))
            return
        self._peers[SEED].signal(signal.SIGKILL)
        self._inject_fault(drop_off.victims, signal.SIGKILL)

    def _inject_fault(self, hosts: Sequence[int], number: int) -> None:
        if any(self._peers[host].has_ended for host in hosts):
            return
        for host in hosts:
            self._peers[host].signal(number)
        seconds = time.monotonic() - self.started
        # Read after the signal, so that it can only overstate how far the swarm had come.
        least_bytes = min(map(self._stage.lan.received_bytes, self._case.timed_fetchers))
        self._fault = Fault(seconds, least_bytes / self._floor.wire_bytes)

    def _host_result(self, host: int, cpu_seconds: float) -> HostResult:
        peer, lan = self._peers[host], self._stage.lan
        complete = peer.events.get("complete") if host != SEED else None
        return HostResult(
            name=peer.name,
            seconds=complete.time - self.started - self._joins_after_seconds(host) if complete else None,
            sent_copies=lan.sent_bytes(host) / self._floor.wire_bytes,
            received_copies=lan.received_bytes(host) / self._floor.wire_bytes,
            useless_share=self._contender.useless_share(complete.fields) if complete else None,
            cpu_seconds=cpu_seconds,
            peak_bytes=peer.peak_bytes,
        )

    def _failure(self, host: int) -> str | None:
        peer = self._peers[host]
        if "complete" not in peer.events:
            return f"{peer.name} did not finish: {peer.last_words()}"
        if any(ban["peer"] in self._stage.honest_nodes for ban in peer.every_event("peer_banned")):
            return f"{peer.name} banned an honest peer"
        for attacker in (self._peers[other] for other in self._case.attackers):
            if "polluting" not in attacker.events or "error" in attacker.events:
                return f"an attacker did not run: {attacker.last_words()}"
        if self._case.drop_off and "safe" not in self._peers[SEED].events:
            return "the seed was not safe in time"
        workspace = self._stage.workspace
        fault = difference(workspace.source, workspace.copy(host))
        return fault and f"{peer.name}: {fault}"


def run_trial(case: Case, contender: Contender, floor: Floor, workspace: Workspace, keep: Path | None) -> Run:
    workspace.reset(case.hosts)
    with Lan(case.network) as lan, Processes() as processes:
        zero_time = time.monotonic()
        try:
            trial = _Trial(Stage(case, lan, workspace, processes), contender, floor)
            zero_time = trial.started
            trial.race()
            return trial.result()
        finally:
            if keep:
                processes.save_output(keep, zero_time)
