"""One mirror, asked over plain HTTP."""

import hashlib
import http.client
import json
import random

from hub_case import FRESHET, WEIGHTS, HubCase, contents

from testbed.daemon_load import running_daemon


class MirrorTest(HubCase):
    def test_head_needs_no_download_and_ranges_are_served(self) -> None:
        daemon = self.daemon()
        self.assertTrue(daemon.node()["hub_mirror"].startswith("127.0.0.1:"))
        head = self.get(daemon, WEIGHTS, "HEAD").headers
        self.assertEqual(
            (head["X-Repo-Commit"], head["ETag"], head["Content-Length"], self.origin.sent_bytes),
            (self.commit, f'"{hashlib.sha256(self.weights).hexdigest()}"', "6000000", 0),
        )
        for asked, wanted in {
            "8-99": slice(8, 100),
            "5999000-": slice(5999000, None),
            "-7": slice(-7, None),
            "0-9999999": slice(None),
        }.items():
            reply = self.get(daemon, WEIGHTS, Range=f"bytes={asked}")
            self.assert_same((reply.status, reply.body), (206, self.weights[wanted]))
        self.assertEqual(self.get(daemon, WEIGHTS, Range="bytes=6000000-").status, 416)
        self.assertEqual(self.origin.sent_bytes, len(self.weights))
        self.assertNotIn(b"xet", self.get(daemon, "/api/models/org/model/tree/main?recursive=true").body)

    def test_a_file_is_streamed_while_it_arrives(self) -> None:
        self.origin.faults = ["hold"]
        response = self.begin(self.daemon(), WEIGHTS).getresponse()
        start = response.read(2_000_000)
        self.assertLess(self.origin.sent_bytes, 4_000_000)
        self.origin.may_go_on.set()
        self.assert_same(start + response.read(), self.weights)

    def test_a_client_is_told_to_come_back_before_it_would_hang_up(self) -> None:
        self.origin.faults = ["hold"]
        daemon = self.daemon()
        waiting = [self.begin(daemon, WEIGHTS, Range=f"bytes={asked}") for asked in ("5000000-", "0-7")]
        for response in (connection.getresponse() for connection in waiting):
            self.assertEqual(response.status, 429)
            self.assertGreaterEqual(int(response.headers["Retry-After"]), 5)

    def test_a_cut_body_is_resumed_and_a_429_is_waited_out(self) -> None:
        self.origin.faults = ["busy", "cut", "busy", "cut"]
        self.assert_same(self.get(self.daemon(), WEIGHTS).body, self.weights)
        self.assertEqual((self.origin.faults, self.origin.sent_bytes), ([], len(self.weights)))
        self.assertNotEqual(self.origin.redirected[-1].range, "")

    def test_bytes_that_differ_from_the_listing_are_never_served_whole(self) -> None:
        daemon = self.daemon()
        (self.model / "weights.safetensors").write_bytes(self.weights[:-1] + b"!")
        (self.model / "config.json").write_bytes(b"[]")
        self.origin.faults = ["hold"]
        response = self.begin(daemon, WEIGHTS).getresponse()
        self.origin.may_go_on.set()
        with self.assertRaises((ConnectionError, http.client.IncompleteRead)):
            response.read()
        reply = self.get(daemon, "/org/model/resolve/main/config.json")
        self.assertEqual(reply.status, 502)
        self.assertIn("does not match the hash", reply.headers["X-Error-Message"])

    def test_a_branch_follows_the_origin_and_outlasts_it(self) -> None:
        target = "/org/model/resolve/main/config.json"
        with running_daemon(FRESHET, self.home(0), *self.flags("--hub-mirror", 0)) as daemon:
            self.assertEqual(self.download(daemon, target), b"{}")
            self.origin.commit("models/org/model", self.make_folder("next", {"config.json": b"[2]"}))
            self.wait_until(lambda: self.download(daemon, target) == b"[2]")
        self.origin.is_down = True
        daemon = self.daemon()
        self.assertEqual(self.download(daemon, target), b"[2]")
        self.assertEqual(self.download(daemon, target.replace("main", self.commit)), b"{}")

    def test_a_gated_file_goes_only_to_those_whom_the_origin_serves(self) -> None:
        self.origin.repositories["models/org/model"].token = "hf_t0k3n"
        self.origin.commit("models/org/public", self.model)
        daemon = self.daemon()
        self.assert_same(self.get(daemon, WEIGHTS, Authorization="Bearer hf_t0k3n").body, self.weights)
        for headers in ({}, {"Authorization": "Bearer hf_other"}):
            reply = self.get(daemon, WEIGHTS, "GET", **headers)
            self.assertEqual((reply.status, reply.headers["X-Error-Code"]), (401, "GatedRepo"))
        # A repository that only lists the same hash is no way to the stored file.
        self.download(daemon, WEIGHTS.replace("org/model", "org/public"))
        self.assertEqual(self.origin.sent_bytes, 2 * len(self.weights))
        self.assertEqual({request.authorization for request in self.origin.redirected}, {""})
        self.assertFalse([name for name, body in contents(self.home(0)).items() if b"t0k3n" in body])

    def test_a_repository_that_was_gated_later_stays_shut_while_the_origin_is_down(self) -> None:
        daemon = self.daemon()
        self.download(daemon)
        self.origin.commit("models/org/model", self.model / "sub")
        self.origin.repositories["models/org/model"].token = "hf_t0k3n"
        self.wait_until(lambda: self.get(daemon, WEIGHTS, "HEAD").status == 404)
        self.origin.is_down = True
        self.assertEqual(self.get(daemon, WEIGHTS.replace("main", self.commit)).status, 503)

    def test_a_private_repository_is_not_even_listed(self) -> None:
        repository = self.origin.repositories["models/org/model"]
        repository.token, repository.is_private = "hf_t0k3n", True
        daemon = self.daemon()
        self.assertEqual(
            self.get(daemon, "/api/models/org/model", Authorization="Bearer hf_t0k3n").status, 200
        )
        self.assertEqual(self.get(daemon, f"/api/models/org/model/tree/{self.commit}").status, 401)

    def test_no_path_leads_out_and_no_web_page_gets_in(self) -> None:
        daemon = self.daemon()
        for path in (
            "../../lock",
            "%2e%2e%2fconfig.json",
            "sub//twin.json",
            "config.json%00",
            "a%0d%0aX:%20y",
        ):
            reply = self.get(daemon, f"/org/model/resolve/main/{path}")
            self.assertEqual((reply.status, reply.headers["X"]), (404, None))
        self.assertEqual(self.get(daemon, WEIGHTS, Host="evil.example").status, 403)
        self.assertEqual(self.get(daemon, WEIGHTS, Origin="http://evil.example").status, 403)
        self.assertEqual(self.get(daemon, WEIGHTS, "DELETE").status, 405)
        self.origin.repositories["models/org/model"].commits[self.commit].entries["empty"]["path"] = (
            "../empty"
        )
        refusal = self.freshet("fetch", "hf://org/model", "-o", "deep/copy", number=1)
        self.assertIn("could lead out", refusal["message"])
        self.assertFalse((self.folder / "deep/empty").exists())

    def test_the_store_drops_what_was_used_least_lately(self) -> None:
        files = {name: random.Random(name).randbytes(2_000_000) for name in "abc"} | {"large": self.weights}
        self.origin.commit("models/org/model", self.make_folder("three", files))
        daemon = self.daemon("--hub-store-size", 5_000_000)
        downloads = []
        for name in "abacab":
            before = self.origin.sent_bytes
            self.assert_same(self.download(daemon, f"/org/model/resolve/main/{name}"), files[name])
            downloads += [name] if self.origin.sent_bytes > before else []
            self.wait_until(lambda: not contents(self.home(0) / "state/hub/store-1/incoming"))
            self.assertLessEqual(daemon.node()["hub_store_bytes"], 5_000_000)
        self.assertEqual(downloads, list("abcb"))
        self.assertIn(
            "--hub-store-size", self.get(daemon, "/org/model/resolve/main/large").headers["X-Error-Message"]
        )

    def test_the_store_keeps_its_layout_and_drops_a_file_that_was_changed(self) -> None:
        daemon = self.daemon()
        self.download(daemon)
        key = hashlib.sha256(f"file  {hashlib.sha256(self.weights).hexdigest()} 6000000".encode()).hexdigest()
        stored = self.home(0) / "state/hub/store-1/files" / key
        self.wait_until(stored.exists)
        self.assertEqual(stored.stat().st_mtime, 946_684_800)
        listing = hashlib.sha256(
            f"listing {self.origin.url}/api/models/org/model/revision/main".encode()
        ).hexdigest()
        self.assertEqual(
            json.loads(stored.with_name(listing).read_text()).keys(), {"version", "info", "tree"}
        )
        stored.write_bytes(bytes(len(self.weights)))
        self.assert_same(self.download(daemon), self.weights)
