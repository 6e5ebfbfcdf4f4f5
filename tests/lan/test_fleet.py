"""Daemons that are given nothing but links."""

from pathlib import Path
from typing import Any

from lan_case import PATIENCE_SECONDS, LanCase, without_hints
from topology import Host

from testbed.process import Process

_SHARE_BYTES = 3_000_000


class FleetTest(LanCase):
    def daemon(self, host: Host, *flags: object) -> Process:
        downloads = self.downloads(host)
        downloads.mkdir(exist_ok=True)
        daemon = self.start(host, "daemon", "--download-dir", downloads, *flags)
        self.processes.expect(daemon, "ready", PATIENCE_SECONDS)
        return daemon

    def downloads(self, host: Host) -> Path:
        return self.folder / f"downloads-{host.number}"

    def shares(self, host: Host) -> list[dict[str, Any]]:
        return self.ask(host, "list", event="status")

    def test_eight_find_each_other_and_finish_three_shares_though_one_is_killed(self) -> None:
        hosts = [self.host(f"10.77.0.{last}/24", f"fe80::{last}/64 nodad") for last in range(1, 9)]
        seed, victim, *others = hosts
        receivers = [victim, *others]
        sources = [self.make_file(name, _SHARE_BYTES) for name in ("first", "second", "third")]
        self.daemon(seed, "--up-limit", "6M")  # So that the shares overlap.
        doomed = self.daemon(victim, "--down-limit", "300K")  # So that it cannot finish first.
        for host in others:
            self.daemon(host)

        links = [self.ask(seed, "add", source, event="link")[0]["link"] for source in sources]
        for host in receivers:
            for link in links:
                self.ask(host, "add", without_hints(link), event="added")
        self.wait_until("the victim has begun", lambda: any(share["bytes"] for share in self.shares(victim)))
        self.assertNotIn("seeding", [share["state"] for share in self.shares(victim)])
        self.processes.kill(doomed)
        self.daemon(victim)

        def all_are_whole() -> bool:
            return all(
                [share["state"] for share in self.shares(host)] == ["seeding"] * 3 for host in receivers
            )

        self.wait_until("all are whole", all_are_whole)
        for host in receivers:
            for source in sources:
                self.assert_is_copy(self.downloads(host) / source.name, source)

        nodes = [self.ask(host, "status", event="node")[0]["node"] for host in receivers]
        expected = sorted((node, True) for node in nodes * len(sources))

        def seed_sees() -> list[tuple[str, bool]]:
            return sorted(
                (each["peer"], each["whole"]) for each in self.ask(seed, "status", event="receiver")
            )

        self.wait_until("the seed shows every receiver whole", lambda: seed_sees() == expected)
