"""A model goes through a channel to daemons that are given nothing but its link."""

import functools
import itertools
import random
import struct
from pathlib import Path
from typing import Any

from lan_case import FRESHET, PATIENCE_SECONDS, LanCase, without_hints
from topology import Host

from testbed.process import Process

_NEVER = 2**64 - 1


def _contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class RolloutTest(LanCase):
    def setUp(self) -> None:
        super().setUp()
        self.publisher, *self.followers = [self.host(f"10.77.0.{last}/24") for last in range(1, 5)]
        self.daemons = {host: self.daemon(host) for host in (self.publisher, *self.followers)}
        self.versions: list[Path] = []
        self.link = self.publish()
        for host in self.followers:
            self.target(host).parent.mkdir()
            hook = f'cat "$FRESHET_PATH/config" > {self.loaded(host)}'
            flags = ("-o", self.target(host), "--on-complete", hook)
            self.ask(host, "add", without_hints(self.link), *flags, event="added")

    def daemon(self, host: Host) -> Process:
        daemon = self.start(host, "daemon")
        self.processes.expect(daemon, "ready", PATIENCE_SECONDS)
        return daemon

    def target(self, host: Host) -> Path:
        return self.folder / f"disk-{host.number}" / "model"

    def loaded(self, host: Host) -> Path:
        return self.folder / f"loaded-{host.number}"

    def publish(self) -> str:
        """Releases a version in which the config and one of two shards are new."""
        number = len(self.versions) + 1
        version = self.folder / f"version-{number}"
        version.mkdir()
        (version / "config").write_text(str(number))
        (version / "shard-new").write_bytes(random.Random(number).randbytes(50_000))
        (version / "shard-same").write_bytes(random.Random(0).randbytes(500_000))
        self.versions.append(version)
        return str(self.ask(self.publisher, "publish", "prod", version, event="link")[0]["link"])

    def share(self, host: Host) -> dict[str, Any]:
        return self.ask(host, "status", "prod", event="status")[0]

    def has_run_hook(self, host: Host) -> bool:
        return bool(self.share(host)["on_complete"] == "done")

    def is_dead_or_done(self, daemon: Process, host: Host) -> bool:
        return daemon.has_ended or self.loaded(host).read_text() == str(len(self.versions))

    def assert_in_service(self, version: Path, hosts: list[Host]) -> None:
        gate = ("--wait-for", len(hosts), "--timeout", PATIENCE_SECONDS)
        self.ask(self.publisher, "status", "prod", *gate, event="status")
        for host in hosts:
            self.assertEqual(_contents(self.target(host)), _contents(version))
            self.wait_until("its hook has run", functools.partial(self.has_run_hook, host))
            self.assertEqual(self.loaded(host).read_text(), (version / "config").read_text())

    def test_publish_update_a_follower_that_was_off_and_rollback(self) -> None:
        self.assert_in_service(self.versions[0], self.followers)
        *awake, sleeper = self.followers
        self.processes.kill(self.daemons[sleeper])

        self.assertEqual(self.publish(), self.link)
        self.assert_in_service(self.versions[1], awake)
        gate = self.start(
            self.publisher, "status", "prod", "--wait-for", 3, "--timeout", "0.1", is_peer=False
        )
        self.assertRegex(
            self.failure_of(gate), r"only 2 of 3 .* at 10\.77\.0\.4:7441 has 0% and is at release 1"
        )

        self.processes.kill(self.daemons[self.publisher])
        self.daemon(sleeper)
        self.wait_until(
            "it has caught up from the others", lambda: self.share(sleeper)["current_release"] == 2
        )
        self.daemon(self.publisher)
        self.assert_in_service(self.versions[1], self.followers)
        for host in self.followers:
            self.assertLess(self.share(host)["bytes_received"], 130_000)

        self.ask(self.publisher, "rollback", "prod", event="rolled_back")
        self.assert_in_service(self.versions[0], self.followers)
        for host in self.followers:
            self.assertEqual(
                (self.share(host)["current_release"], self.share(host)["bytes_received"]), (3, 0)
            )

    def doomed_daemon(self, host: Host, call: int) -> Process:
        """It is killed before that call, counting those that change its target's disk."""
        control = self.folder / f"faults-{call}"
        control.mkdir()
        (control / "root").symlink_to(self.target(host).parent)
        (control / "log").touch()
        faults = (_NEVER, _NEVER, 0, call, _NEVER, _NEVER, 0, *[False] * 4, _NEVER, _NEVER)
        (control / "faults").write_bytes(struct.pack("QQiQQQI????QQ", *faults))
        variables = (f"FRESHET_FAULTY_DISK={control}", f"LD_PRELOAD={FRESHET.parent / 'libfaulty_disk.so'}")
        return self.start(host, "daemon", wrapper=("env", *variables))

    def test_a_kill_at_each_step_leaves_all_of_the_old_or_all_of_the_new(self) -> None:
        self.assert_in_service(self.versions[0], self.followers)
        victim, *others = self.followers
        for host in others:
            self.processes.kill(self.daemons[host])
        daemon = self.daemons[victim]
        seen = set()
        for call in itertools.count():
            self.assertLess(call, 200)
            self.wait_until(
                "only two releases are left",
                lambda: len(list(self.target(victim).with_name(".model.releases").iterdir())) <= 2,
            )
            self.processes.kill(daemon)
            self.publish()
            daemon = self.doomed_daemon(victim, call)
            self.wait_until("it is dead or done", functools.partial(self.is_dead_or_done, daemon, victim))
            found = _contents(self.target(victim))
            self.assertIn(found, [_contents(version) for version in self.versions[-2:]], f"call {call}")
            if not daemon.has_ended:
                break
            seen.add(found == _contents(self.versions[-1]))
            self.processes.kill(daemon)
            if found == _contents(self.versions[-1]):
                self.publish()  # So that it hears of another before it has recorded this switch.
            daemon = self.daemon(victim)
            self.assert_in_service(self.versions[-1], [victim])
            kept = [
                _contents(path) for path in self.target(victim).with_name(".model.releases").glob("*-model")
            ]
            self.assertIn(found, kept, "the release that was in service is kept")
        self.assertEqual(seen, {False, True}, "there were kills before the switch and after it")
