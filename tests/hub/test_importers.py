"""Daemons with one fleet key, when the importer or the origin fails."""

import hashlib
import os
import signal
from concurrent.futures import ThreadPoolExecutor

from hub_case import PATIENCE_SECONDS, WEIGHTS, HubCase, contents


class FleetTest(HubCase):
    def test_the_origin_serves_a_file_once(self) -> None:
        *askers, late = self.fleet(4)
        with ThreadPoolExecutor() as pool:
            self.assert_same(list(pool.map(self.download, askers)), [self.weights] * 3)
        self.assert_same(self.download(late), self.weights)
        nodes = [daemon.node() for daemon in (*askers, late)]
        self.assertEqual(self.origin.sent_bytes, len(self.weights))
        self.assertEqual(sum(node["hub_bytes_from_origin"] for node in nodes), len(self.weights))
        self.assertEqual(sum(node["hub_bytes_from_peers"] for node in nodes), 3 * len(self.weights))

    def _replace_importer(self, how: signal.Signals) -> None:
        importer, *others = self.fleet(3)
        self.origin.faults = ["hold"]
        self.begin(importer, WEIGHTS)
        self.assertTrue(self.origin.is_holding.wait(PATIENCE_SECONDS))
        with ThreadPoolExecutor() as pool:
            copies = pool.map(self.download, others)
            self.wait_until(lambda: all(other.node()["hub_bytes_from_peers"] > 0 for other in others))
            os.kill(importer.pid, how)
            self.addCleanup(os.kill, importer.pid, signal.SIGKILL)
            self.assert_same(list(copies), [self.weights] * 2)
        self.assertNotEqual(self.origin.redirected[-1].range, "")  # What had spread was kept.

    def test_another_takes_over_from_an_importer_that_dies(self) -> None:
        self._replace_importer(signal.SIGKILL)

    def test_another_takes_over_from_an_importer_that_freezes(self) -> None:
        self._replace_importer(signal.SIGSTOP)

    def test_another_takes_over_from_an_importer_that_stalls(self) -> None:
        self._replace_importer(signal.SIGCONT)  # Which does nothing, so it waits for the origin.

    def test_a_holder_that_lies_is_passed_over(self) -> None:
        liar, other = self.fleet(2)
        self.download(liar)
        key = hashlib.sha256(f"file  {hashlib.sha256(self.weights).hexdigest()} 6000000".encode()).hexdigest()
        stored = self.home(0) / "state/hub/store-1/files" / key
        self.wait_until(stored.exists)
        status = stored.stat()
        stored.write_bytes(b"!" + self.weights[1:])
        os.utime(stored, ns=(status.st_atime_ns, status.st_mtime_ns))
        self.assert_same(self.download(other), self.weights)
        self.assertGreater(other.node()["hub_bytes_from_origin"], 0)

    def test_what_the_fleet_holds_is_served_with_the_origin_down(self) -> None:
        holder, other = self.fleet(2)
        self.freshet("add", "hf://org/model")
        self.origin.is_down = True
        self.assert_same(self.download(other), self.weights)
        done = self.freshet(
            "fetch",
            "hf://org/model",
            "-o",
            "copy",
            "--fleet-key",
            self.key,
            f"--peer=127.0.0.1:{holder.port}",
            number=2,
        )
        self.assertEqual(done.get("bytes_from_origin"), 0, done)
        self.assert_same(contents(self.folder / "copy"), contents(self.model))

    def test_a_key_is_the_same_however_it_was_saved_and_another_is_a_stranger(self) -> None:
        first = self.daemon("--fleet-key", self.key)
        keys = self.make_folder(
            "keys", {"1": b"\xef\xbb\xbfa secret of the whole fleet\r\n", "2": b"the secret of another fleet"}
        )
        friend, stranger = (
            self.daemon("--fleet-key", keys / str(number), f"--peer=127.0.0.1:{first.port}", number=number)
            for number in (1, 2)
        )
        self.wait_until(lambda: friend.node()["fleet_peers"] == 1)
        for daemon in (first, friend, stranger):
            self.download(daemon)
        self.assertEqual(
            [daemon.node()["hub_bytes_from_peers"] for daemon in (friend, stranger)], [len(self.weights), 0]
        )
