"""A LAN of network namespaces: each host has one shaped cable to a bridge, and there is no route out."""

import json
import os
import secrets
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from testbed.process import Processes
from testbed.scenario import Network
from testbed.system import run, uninterrupted

_SUBNET = "10.77.0"
_QUEUE_MS = 20
_BURST_SECONDS = 0.004  # Enough that a late timer costs no throughput.
_LEAST_BURST_BYTES = 32 << 10


def address(host: int) -> str:
    return f"{_SUBNET}.{host + 1}"


def _mac_address(host: int) -> str:
    return f"02:00:00:00:00:{host + 1:02x}"


def script(name: str, python: object = sys.executable) -> list[object]:
    """The command for one of this package's stand-alone programs."""
    return [python, "-I", Path(__file__).with_name(name)]


def queue_discipline(mbit: float | None) -> str:
    if mbit is None:
        return "pfifo limit 10000"  # For its counters alone.
    burst = max(_LEAST_BURST_BYTES, int(mbit * 1e6 / 8 * _BURST_SECONDS))
    return f"tbf rate {int(mbit * 1e6)}bit burst {burst} latency {_QUEUE_MS}ms"


def enter(namespace: str) -> list[object]:
    return ["nsenter", f"--net=/run/netns/{namespace}"]


def batch(tool: str, namespace: str, *commands: str) -> None:
    run(*enter(namespace), tool, "-batch", "-", stdin="\n".join(commands) + "\n")


def _bytes_through(namespace: str, device: str) -> int:
    # A queue counts the headers of every packet on the wire; a device, only one set for each offloaded batch.
    queues = json.loads(run(*enter(namespace), "tc", "-statistics", "-json", "qdisc", "show", "dev", device))
    return int(queues[0]["bytes"])


class Lan:
    def __init__(self, network: Network) -> None:
        prefix = f"freshet-{os.getpid()}-{secrets.token_hex(2)}"
        self._network = network
        self._switch = f"{prefix}-switch"
        self._hosts = [f"{prefix}-{host}" for host in range(len(network.links))]
        self._undo = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._build()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted():
            self._undo.close()

    def on(self, host: int, *argv: object) -> list[object]:
        """The command that runs argv on a host."""
        return [*enter(self._hosts[host]), *argv]

    def sent_bytes(self, host: int) -> int:
        return _bytes_through(self._hosts[host], "eth0")

    def received_bytes(self, host: int) -> int:
        return _bytes_through(self._switch, f"port{host}")

    def bytes_into_racks(self) -> list[int]:
        return [_bytes_through(self._switch, f"down{rack}") for rack in range(len(self._network.racks))]

    def _build(self) -> None:
        for namespace in (self._switch, *self._hosts):
            with uninterrupted():
                run("ip", "netns", "add", namespace)
                self._undo.callback(run, "ip", "netns", "delete", namespace)
        batch("ip", self._switch, "link add switch up type bridge mcast_snooping 0")
        for rack in range(len(self._network.racks)):
            self._add_rack(rack)
        for host in range(len(self._hosts)):
            self._connect(host)
            if self._network.loss:
                self._lose_packets(host)
        if self._network.delay_ms:
            self._delay_packets()

    def _add_rack(self, rack: int) -> None:
        """A switch of its own, with one trunk to the core. All racks share the subnet."""
        batch(
            "ip",
            self._switch,
            f"link add rack{rack} up type bridge mcast_snooping 0",
            f"link add up{rack} type veth peer name down{rack}",
            f"link set up{rack} master rack{rack} up",
            f"link set down{rack} master switch up",
        )
        queue = queue_discipline(self._network.trunk_mbit)
        batch("tc", self._switch, *(f"qdisc replace dev {end}{rack} root {queue}" for end in ("up", "down")))

    def _connect(self, host: int) -> None:
        namespace, link = self._hosts[host], self._network.links[host]
        switch = f"rack{self._network.rack_of(host)}" if self._network.racks else "switch"
        batch(
            "ip",
            self._switch,
            f"link add port{host} type veth peer name eth0 address {_mac_address(host)} netns {namespace}",
            f"link set port{host} master {switch} up",
        )
        batch(
            "ip",
            namespace,
            "link set lo up",
            "link set eth0 up",
            f"address add {address(host)}/24 broadcast + dev eth0 noprefixroute",
            f"route add {_SUBNET}.0/24 dev eth0 congctl cubic",  # Linux's default, on every machine.
            "route add 224.0.0.0/4 dev eth0",
        )
        batch("tc", namespace, f"qdisc replace dev eth0 root {queue_discipline(link.up_mbit)}")
        batch("tc", self._switch, f"qdisc replace dev port{host} root {queue_discipline(link.down_mbit)}")

    def _lose_packets(self, host: int) -> None:
        # Without offloaded batches, so that packets are lost one at a time.
        batch("ip", self._hosts[host], "link set eth0 gso_max_segs 1")
        rules = f"""table ip faults {{
            chain loss {{
                type filter hook prerouting priority 0
                iifname eth0 numgen random mod 10000 < {round(self._network.loss * 10000)} drop
            }}
        }}
        """
        run(*self.on(host, "nft", "--file", "-"), stdin=rules)

    def _delay_packets(self) -> None:
        """Sends all that the hosts send through a delay line, and only then into the bridge."""
        processes = self._undo.enter_context(Processes())
        argv = [*enter(self._switch), *script("delay_line.py"), "line", self._network.delay_ms]
        processes.expect(processes.start("delay line", argv), "ready")
        batch("ip", self._switch, "link set line master switch txqueuelen 10000 up")
        # Every frame now comes from the line, so the bridge cannot learn where the hosts are.
        hosts = range(len(self._hosts))
        places = (f"fdb replace {_mac_address(host)} dev port{host} master static" for host in hosts)
        batch(
            "bridge",
            self._switch,
            "link set dev line learning off flood off mcast_flood off bcast_flood off",
            *places,
        )
        ports = ", ".join(f"port{host}" for host in hosts)
        rules = f"""table netdev faults {{
            chain delay {{
                type filter hook ingress devices = {{ {ports} }} priority 0
                fwd to line
            }}
        }}
        """
        run(*enter(self._switch), "nft", "--file", "-", stdin=rules)
