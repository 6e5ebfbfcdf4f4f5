"""A seed and a fetcher meet by multicast."""

from lan_case import LanCase, hints_of, without_hints


class MeetingTest(LanCase):
    def test_a_seed_that_has_fallen_quiet_is_found_with_no_address_over_ipv4(self) -> None:
        seed, fetcher = self.host("10.77.0.1/24"), self.host("10.77.0.2/24")
        link = self.seed(seed)
        self.wait_until("the seed has made its announcements", lambda: seed.datagrams_sent() >= 4)
        self.assert_completes(self.fetch(fetcher, without_hints(link)))

    def test_a_fetcher_that_came_first_finds_a_seed_that_has_moved(self) -> None:
        seed, fetcher = self.host("10.77.0.1/24"), self.host("10.77.0.2/24")
        link = self.link_of_stopped_seed(seed)
        self.assertEqual(hints_of(link), ["10.77.0.1:7441"])
        seed.ip("address flush dev eth0", "address add 10.77.0.3/24 dev eth0")
        fetch = self.fetch(fetcher, link)
        self.wait_until("the fetcher has asked", fetcher.datagrams_sent)
        self.seed(seed, "--listen", "10.77.0.3:9000")
        self.assert_completes(fetch)

    def test_link_local_ipv6_is_enough_even_while_tentative(self) -> None:
        seed, fetcher = self.host("fe80::1/64"), self.host("fe80::2/64")
        link = self.seed(seed)
        self.assertNotIn("fe80", link)
        fetch = self.fetch(fetcher, without_hints(link))
        self.assert_completes(fetch)
        self.assertTrue(any("[fe80::1%eth0]:7441" in text for _, _, text in fetch.lines))
        self.assert_completes(self.fetch(fetcher, link, "--no-discovery", "--peer", "[fe80::1%eth0]:7441"))

    def test_link_local_ipv6_serves_where_ipv4_has_no_route(self) -> None:
        seed = self.host("10.77.0.1/24", "fe80::1/64 nodad")
        fetcher = self.host("10.77.1.2/24", "fe80::2/64 nodad")
        self.assert_completes(self.fetch(fetcher, self.seed(seed)))

    def test_a_listener_on_a_second_address_is_found_there(self) -> None:
        seed = self.host("10.77.0.1/24", "10.77.0.9/24", "fe80::1/64 nodad", "fd77::1/64 nodad")
        fetcher = self.host("10.77.0.2/24", "fe80::2/64 nodad", "fd77::2/64 nodad")
        for listener in ("10.77.0.9:9000", "[fd77::1]:9000"):
            with self.subTest(listener):
                process = self.start(seed, "seed", self.source, "--listen", listener)
                self.assert_completes(self.fetch(fetcher, without_hints(self.link_of(process))))
                self.processes.kill(process)

    def test_processes_on_one_machine_find_each_other(self) -> None:
        host = self.host("10.77.0.1/24")
        self.assert_completes(self.fetch(host, without_hints(self.seed(host))))

    def test_the_advertised_address_is_dialled(self) -> None:
        seed, fetcher = self.host("10.77.0.1/24", "10.77.0.9/24"), self.host("10.77.0.2/24")
        fetcher.ip("neighbour add 10.77.0.1 lladdr 02:00:00:00:00:ff dev eth0")  # The source leads nowhere.
        link = self.seed(seed, "--advertise", "10.77.0.9:7441")
        self.assertEqual(hints_of(link), ["10.77.0.9:7441"])
        self.assert_completes(self.fetch(fetcher, without_hints(link)))
