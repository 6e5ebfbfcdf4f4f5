"""Nodes that may not multicast, and LANs that carry none."""

from lan_case import LanCase, without_hints

# Gives a command its own /etc/hosts and /etc/nsswitch.conf, from the folder that follows.
_WITH_NAMES_FROM = (
    *("env", "RESOLV_MULTI=on", "unshare", "--mount", "sh", "-ec"),
    'for name in hosts nsswitch.conf; do mount --bind "$0/$name" "/etc/$name"; done; exec "$@"',
)


class NoMulticastTest(LanCase):
    def test_no_discovery_sends_no_datagram(self) -> None:
        seed, fetcher = self.host("10.77.0.1/24", "fe80::1/64 nodad"), self.host("10.77.0.2/24")
        self.assert_completes(self.fetch(fetcher, self.seed(seed, "--no-discovery"), "--no-discovery"))
        self.assertEqual((seed.datagrams_sent(), fetcher.datagrams_sent()), (0, 0))

    def test_a_listener_on_loopback_sends_no_datagram(self) -> None:
        host = self.host("10.77.0.1/24", "fe80::1/64 nodad")
        link = self.seed(host, "--listen", "127.0.0.1:7441")
        self.assert_completes(self.fetch(host, link, "--listen", "127.0.0.1:0"))
        self.assertEqual(host.datagrams_sent(), 0)

    def test_where_it_is_blocked_addresses_still_work_and_a_fetch_says_what_it_tried(self) -> None:
        seed, fetcher = self.host("10.77.0.1/24", multicast=False), self.host("10.77.0.2/24", multicast=False)
        link = self.seed(seed)
        in_vain = self.fetch(fetcher, f"{without_hints(link)}@10.77.0.1:9")
        reason = self.processes.expect(in_vain, "waiting")["reason"]
        self.assertIn("10.77.0.1:9 (", reason)
        self.assertIn("multicast on eth0 (nobody answered)", reason)
        self.processes.kill(in_vain)
        self.assert_completes(self.fetch(fetcher, link))
        self.assert_completes(self.fetch(fetcher, without_hints(link), "--peer", "10.77.0.1:7441"))

    def test_a_fetch_says_when_it_has_nowhere_to_multicast(self) -> None:
        link = without_hints(self.seed(self.host()))
        self.assertIn(
            "no multicast (no interface", self.failure_of(self.fetch(self.host(), link, "--timeout", 0.3))
        )

    def test_a_name_that_resolves_late_is_tried_at_every_address(self) -> None:
        seed, fetcher = self.host("10.77.0.1/24"), self.host("10.77.0.2/24")
        link = without_hints(self.seed(seed, "--no-discovery"))
        (self.folder / "nsswitch.conf").write_text("hosts: files\n")
        hosts = self.folder / "hosts"
        hosts.touch()
        fetch = self.fetch(
            fetcher,
            link,
            "--no-discovery",
            "--peer",
            "fleet.test:7441",
            wrapper=(*_WITH_NAMES_FROM, self.folder),
        )
        self.wait_until("the first look-up has failed", lambda: len(fetch.every_event("progress")) >= 2)
        # Nobody, the fetcher itself, the seed, and nobody again.
        hosts.write_text("".join(f"10.77.0.{last} fleet.test\n" for last in (7, 2, 1, 8)))
        self.assert_completes(fetch)
