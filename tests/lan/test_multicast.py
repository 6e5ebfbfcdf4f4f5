"""Shares that a seed sends to a group."""

import time
from pathlib import Path
from typing import Any

from lan_case import PATIENCE_SECONDS, LanCase
from topology import Host

from testbed.process import Process
from testbed.system import run

_SIZE = 6_000_000
_SLOWLY = ("--up-limit", "4M")  # So that every fetcher has joined long before the end.


class MulticastTest(LanCase):
    def setUp(self) -> None:
        super().setUp()
        self.source = self.make_file("image", _SIZE)

    def room(self, hosts: int) -> list[Host]:
        return [self.host(f"10.77.0.{number + 1}/24") for number in range(hosts)]

    def completed(self, fetch: Process) -> dict[str, Any]:
        complete = self.processes.expect(fetch, "complete", PATIENCE_SECONDS)
        self.assert_is_copy(Path(complete["path"]), self.source)
        self.assertEqual(fetch.every_event("peer_banned"), [])
        return complete

    def last_progress(self, seed: Process) -> dict[str, Any]:
        self.processes.stop()
        return seed.every_event("progress")[-1]

    def test_one_transmission_serves_all_and_nothing_is_sent_before_or_after(self) -> None:
        host, *others = self.room(4)
        seed = self.start(host, "seed", self.source, "--multicast", "--no-discovery", *_SLOWLY)
        link = self.link_of(seed)
        self.wait_until("the seed has idled", lambda: len(seed.every_event("progress")) >= 2)
        self.assertEqual(host.datagrams_sent(), 0)
        for fetch in [self.fetch(other, link, "--no-discovery") for other in others]:
            self.assertGreater(self.completed(fetch)["multicast_bytes"], _SIZE / 2)
        self.wait_until("all have left", lambda: seed.every_event("progress")[-1]["peers"] == 0)
        sent = host.datagrams_sent()
        self.processes.listen_until(lambda: False, time.monotonic() + 0.3)
        self.assertEqual(host.datagrams_sent(), sent)
        last = self.last_progress(seed)
        self.assertLess(last["multicast_bytes"] + 63_488 * last["packets_sent"], 2 * _SIZE)

    def test_over_ipv6_on_the_network_of_the_fetchers_with_losses_that_repairs_mend(self) -> None:
        host = self.host("10.77.0.1/24", lan="office")
        self.topology.plug(host, "fd00::1/64 nodad", device="eth1")
        host.ip("link set eth1 gso_max_segs 1")
        others = [self.host(f"fd00::{number}/64 nodad") for number in (2, 3)]
        for other in others:
            rule = "type filter hook input priority 0; udp dport 7442 numgen random mod 100 < 4 drop;"
            run(*other.command("nft", f"table ip6 faults {{ chain loss {{ {rule} }}; }}"))
        seed = self.start(host, "seed", self.source, "--multicast", "--no-discovery", *_SLOWLY)
        link = self.link_of(seed).partition("@")[0]
        for fetch in [
            self.fetch(other, link, "--no-discovery", "--peer", "[fd00::1]:7441") for other in others
        ]:
            complete = self.completed(fetch)
            # Without repairs, five blocks in six would have a hole.
            self.assertGreater(complete["multicast_bytes"], _SIZE / 2)
            self.assertGreater(complete["multicast_loss"], 0.02)
        self.assertGreater(self.last_progress(seed)["multicast_repair_bytes"], 0.02 * _SIZE)

    def test_the_swarm_serves_those_that_the_group_does_not(self) -> None:
        host, listener, limited = self.room(3)
        cut_off = self.host("10.77.0.9/24", multicast=False)
        link = self.seed(host, "--multicast", *_SLOWLY)
        fetches = [
            self.fetch(listener, link),
            self.fetch(cut_off, link),
            self.fetch(limited, link, "--down-limit", "50M"),
        ]
        self.assertEqual(
            ["multicast_bytes" in self.completed(fetch) for fetch in fetches], [True, False, False]
        )

    def test_a_daemon_says_who_listens_and_multicasts_again_after_a_restart(self) -> None:
        host, other = self.room(2)
        link = None
        for _ in range(2):
            daemon = self.start(host, "daemon", "--up-limit", "200k")
            self.processes.expect(daemon, "ready", PATIENCE_SECONDS)
            link = link or self.ask(host, "add", self.source, "--multicast", event="link")[0]["link"]
            fetch = self.fetch(other, link)
            self.wait_until(
                "the receiver is shown as a listener",
                lambda: any(
                    "multicast_loss" in each for each in self.ask(host, "status", 1, event="receiver")
                ),
            )
            share = self.ask(host, "status", 1, event="status")[0]
            self.assertEqual(share["multicast_listeners"], 1)
            self.assertRegex(share["multicast_group"], r"^239\.255\.")
            self.processes.kill(fetch)
            self.processes.kill(daemon)
