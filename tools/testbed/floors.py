"""Plain TCP copies, measured once each: the yardstick of every ratio."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from testbed.bounds import bottleneck_mbit
from testbed.lan import Lan, address, script
from testbed.process import Processes
from testbed.scenario import Case, Link, Network
from testbed.system import BenchError


@dataclass(frozen=True)
class Floor:
    seconds: float
    wire_bytes: int  # One copy with its Ethernet, IP and TCP headers.


def _copy(mbit: float | None, size: int) -> Floor:
    with Lan(Network((Link(mbit, mbit),) * 2)) as lan, Processes() as processes:
        program = script("plain_copy.py")
        receiver = processes.start("plain receiver", lan.on(1, *program, "receive", address(1), size))
        processes.expect(receiver, "ready")
        sender = processes.start("plain sender", lan.on(0, *program, "send", address(1), size))
        patience_seconds = 60 + 2 * size * 8 / ((mbit or 1000) * 1e6)
        return Floor(processes.expect(sender, "complete", patience_seconds)["seconds"], lan.sent_bytes(0))


class Floors:
    def __init__(self, store: Path | None) -> None:
        self._store = store
        self._known: dict[str, Floor] = {}
        if store and store.exists():
            try:
                self._known = {key: Floor(**fields) for key, fields in json.loads(store.read_text()).items()}
            except (ValueError, TypeError, AttributeError):
                raise BenchError(f"{store} was not written by --floors; name another file") from None

    def of(self, case: Case) -> Floor:
        """A copy at the case's bottleneck rate, with no loss or delay to excuse anything."""
        mbit = bottleneck_mbit(case)
        key = f"{case.size} bytes, " + (f"{mbit:g} Mbit/s" if mbit else "unshaped")
        if key not in self._known:
            self._known[key] = _copy(mbit, case.size)
            if self._store:
                self._store.write_text(json.dumps({key: asdict(floor) for key, floor in self._known.items()}))
        floor = self._known[key]
        return Floor(case.size / case.limit.bytes_per_second, floor.wire_bytes) if case.limit else floor
