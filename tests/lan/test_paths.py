"""Hosts that share two networks, and paths that die."""

from lan_case import LanCase
from topology import Host

from testbed.system import run

_SIZE = 12_000_000


def _bytes_received(host: Host, device: str) -> int:
    lines = run(*host.command("cat", "/proc/net/dev")).splitlines()
    return next(
        int(line.partition(":")[2].split()[0]) for line in lines if line.strip().startswith(f"{device}:")
    )


class TwoNetworks(LanCase):
    def setUp(self) -> None:
        super().setUp()
        self.source = self.make_file("large", _SIZE)
        self.origin, self.fetcher = self.host("10.77.0.1/24"), self.host("10.77.0.2/24")
        for number, host in enumerate((self.origin, self.fetcher), 1):
            self.topology.plug(host, f"10.77.1.{number}/24", device="eth1", lan="second")
        self.wait_until("the cables are up", lambda: self.origin.is_up("eth1") and self.fetcher.is_up("eth1"))

    def _share_on_eth1(self, *flags: object) -> float:
        """The link names only the first network, and nothing is found by multicast."""
        link = self.seed(self.origin, "--no-discovery").partition("@")[0] + "@10.77.0.1:7441"
        self.assert_completes(self.fetch(self.fetcher, link, "--no-discovery", *flags))
        return _bytes_received(self.fetcher, "eth1") / _SIZE

    def test_the_faster_network_carries_the_data(self) -> None:
        shaper = ("tbf", "rate", "5mbit", "burst", "32k", "latency", "20ms")
        run(*self.origin.command("tc", "qdisc", "add", "dev", "eth0", "root", *shaper))
        self.assertGreater(self._share_on_eth1(), 0.9)

    def test_a_named_interface_carries_the_data(self) -> None:
        self.assertGreater(self._share_on_eth1("--interface", "eth1"), 0.9)

    def test_a_named_address_carries_the_data(self) -> None:
        self.assertLess(self._share_on_eth1("--peer", "10.77.0.1"), 0.1)


class DeadPaths(LanCase):
    def test_a_fetch_follows_its_seed_to_a_new_address(self) -> None:
        self.source = self.make_file("large", 4_000_000)
        origin = self.host("10.77.0.1/24")
        fetch = self.fetch(
            self.host("10.77.0.2/24"), self.seed(origin), "--down-limit", "2M", "--timeout", "20"
        )
        self.wait_until("data flows", lambda: any(event["bytes"] for event in fetch.every_event("progress")))
        origin.ip("address del 10.77.0.1/24 dev eth0", "address add 10.77.0.50/24 dev eth0")
        self.assert_completes(fetch)
