"""Hosts with several interfaces, and interfaces that change."""

from lan_case import LanCase, hints_of, without_hints
from topology import Host


class InterfacesTest(LanCase):
    def host_on_two_lans(self) -> tuple[Host, Host, Host]:
        """It, and a neighbour on each."""
        both = self.host("10.77.0.1/24", "fe80::1/64 nodad")
        self.topology.plug(both, "10.77.1.1/24", "fe80::1/64 nodad", device="eth1", lan="other")
        near = self.host("10.77.0.2/24", "fe80::2/64 nodad")
        return both, near, self.host("10.77.1.2/24", "fe80::2/64 nodad", lan="other")

    def test_a_seed_is_found_on_both_its_lans(self) -> None:
        seed, near, far = self.host_on_two_lans()
        seed.ip("route add default via 10.77.1.254")
        link = self.seed(seed)
        self.assertEqual(hints_of(link), ["10.77.1.1:7441", "10.77.0.1:7441"])
        for fetcher in (near, far):
            self.assert_completes(self.fetch(fetcher, without_hints(link)))

    def test_a_seed_is_found_only_on_the_interface_named(self) -> None:
        seed, near, far = self.host_on_two_lans()
        link = self.seed(seed, "--interface", "eth0")
        self.assertEqual(hints_of(link), ["10.77.0.1:7441"])
        in_vain = self.fetch(far, without_hints(link), "--timeout", 1)
        self.assert_completes(self.fetch(near, without_hints(link)))
        self.assertIn("nobody answered", self.failure_of(in_vain))

    def test_a_fetcher_is_deaf_to_other_interfaces_though_its_machine_listens_there(self) -> None:
        fetcher, _, far = self.host_on_two_lans()
        link = without_hints(self.seed(far))
        deaf = self.fetch(fetcher, link, "--interface", "eth0", "--timeout", 1)
        self.assert_completes(self.fetch(fetcher, link, "--interface", "eth1"))
        self.assertIn("multicast on eth0 (nobody answered)", self.failure_of(deaf))

    def test_a_wrong_name_is_refused_with_the_right_ones(self) -> None:
        seed = self.start(self.host("10.77.0.1/24"), "seed", self.source, "--interface", "eth7")
        self.assertEqual(self.failure_of(seed), "there is no interface named eth7; choose among lo, eth0")

    def test_a_bridge_with_the_same_address_on_both_hosts_misleads_nobody(self) -> None:
        seed, fetcher = self.host(), self.host()
        for host in (seed, fetcher):
            host.add_bridge("docker0", "172.17.0.1/16")
            self.topology.plug(host, f"10.77.0.{host.number + 1}/24")
        self.wait_until("the bridge is up", lambda: seed.is_up("docker0"))
        link = self.seed(seed)
        self.assertEqual(hints_of(link), ["10.77.0.1:7441", "172.17.0.1:7441"])
        self.assert_completes(self.fetch(fetcher, f"{without_hints(link)}@172.17.0.1:7441"))

    def test_the_last_of_more_interfaces_than_a_socket_can_join_is_used(self) -> None:
        seed, fetcher = self.host(), self.host("10.77.0.2/24")
        for number in range(24):
            self.topology.plug(seed, f"10.78.{number}.1/24", device=f"spare{number}", lan="other")
        self.topology.plug(seed, "10.77.0.1/24")
        self.assert_completes(self.fetch(fetcher, without_hints(self.seed(seed))))

    def test_interfaces_that_come_late_or_come_back_are_used(self) -> None:
        seed, fetcher = self.host(), self.host("10.77.0.2/24")
        link = without_hints(self.seed(seed))
        fetch = self.fetch(fetcher, link)
        self.wait_until("the fetcher has asked", fetcher.datagrams_sent)
        self.topology.plug(seed, "10.77.0.1/24")
        self.assert_completes(fetch)

        seed.ip("link delete eth0")
        self.topology.plug(seed, "10.77.0.3/24")
        self.assert_completes(self.fetch(fetcher, link))
