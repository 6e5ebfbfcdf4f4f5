"""Hosts in network namespaces, cabled to any number of LANs. There is no route out."""

import itertools
import os
import secrets
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

from testbed.lan import batch, enter
from testbed.system import run, uninterrupted


@dataclass(frozen=True)
class Host:
    number: int
    namespace: str

    def command(self, *argv: object) -> list[object]:
        return [*enter(self.namespace), *argv]

    def ip(self, *commands: str) -> None:
        batch("ip", self.namespace, *commands)

    def is_up(self, device: str) -> bool:
        return "state UP" in run(*self.command("ip", "link", "show", device))

    def datagrams_sent(self) -> int:
        lines = run(*self.command("sh", "-c", "cat /proc/net/snmp*")).splitlines()
        v4 = dict(zip(*(line.split() for line in lines if line.startswith("Udp:")), strict=True))
        v6 = (int(line.split()[1]) for line in lines if line.startswith("Udp6OutDatagrams"))
        return int(v4["OutDatagrams"]) + sum(v6)

    def add_bridge(self, name: str, address: str) -> None:
        """With one port, as when a container runs: without one it would be down."""
        self.ip(
            f"link add {name} up type bridge",
            f"link add {name}-port up master {name} type veth peer name {name}-end",
            f"link set {name}-end up",
            f"address add {address} dev {name}",
        )


class Topology:
    def __init__(self) -> None:
        self._prefix = f"freshet-{os.getpid()}-{secrets.token_hex(2)}"
        self._undo = ExitStack()
        self._host_numbers = itertools.count()
        # Linux takes up to a second to bring up a cable whose two ends have the same index.
        self._port_numbers = itertools.count(1000)
        self._lans: set[str] = set()

    def __enter__(self) -> Self:
        self._switch = self._add_namespace("switch")
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted():
            self._undo.close()

    def add_host(self) -> Host:
        number = next(self._host_numbers)
        host = Host(number, self._add_namespace(str(number)))
        host.ip("link set lo up")
        return host

    def plug(
        self, host: Host, *addresses: str, device: str = "eth0", lan: str = "lan", multicast: bool = True
    ) -> None:
        """The device has only these addresses. Without `multicast`, the switch passes it none."""
        if lan not in self._lans:
            batch("ip", self._switch, f"link add {lan} up type bridge mcast_snooping 0")
            self._lans.add(lan)
        port = next(self._port_numbers)
        batch(
            "ip",
            self._switch,
            f"link add port{port} index {port} type veth peer name {device} netns {host.namespace}",
            f"link set port{port} master {lan} up",
            f"link set port{port} type bridge_slave mcast_flood {'on' if multicast else 'off'}",
        )
        host.ip(
            f"link set {device} addrgenmode none",
            f"link set {device} up",
            *(f"address add {address} dev {device}" for address in addresses),
        )

    def _add_namespace(self, name: str) -> str:
        namespace = f"{self._prefix}-{name}"
        with uninterrupted():
            run("ip", "netns", "add", namespace)
            self._undo.callback(run, "ip", "netns", "delete", namespace)
        return namespace
