"""`freshet-lab serve`, as a client of its routes sees it."""

import hashlib
import os
import random
import unittest

from lab_case import Event, WorkbenchCase, of_kind

_SMALL = {"peers": "4", "size": "1MiB", "coding": "dense", "attackers": "1", "defence": "none,batch"}
_LONG = {"peers": "100", "size": "32MiB", "coding": "dense", "repeat": "100"}
_CIPHERS = ("aes-256-ctr", "aes-256-ecb", "aes-128-ecb", "des-ecb", "des-ede3-ecb", "rsa")
_CODECS = ("rle", "huffman", "lz77", "lzw")
_HAS_GPU = "FRESHET_REQUIRE_GPU" in os.environ


class AccessTest(WorkbenchCase):
    def test_nothing_is_served_without_the_whole_token(self) -> None:
        token = self.root.strip("/")
        wrong = token[:-1] + ("0" if token[-1] != "0" else "1")
        for target in (
            "/",
            "/about",
            "/page.css",
            f"/{wrong}/",
            f"/{token[:-1]}/",
            f"/?{token}/",
            f"//{token}/",
        ):
            status, body = self.send(target)
            self.assertEqual(status, 403, target)
            self.assertNotIn(token.encode(), body)
        self.assertEqual(self.send(f"/{wrong}/start/attack", b"{}")[0], 403)
        self.assertIn(b"Freshet workbench", self.get(""))

    def test_other_hosts_and_origins_are_refused(self) -> None:
        for headers, status in (
            ({"Host": "localhost:9"}, 200),
            ({"Host": "[::1]:9", "Origin": "http://[::1]:9"}, 200),
            ({"Origin": f"http://{self.host}"}, 200),
            ({"Host": "example.test"}, 403),
            ({"Host": "127.0.0.1.example.test"}, 403),
            ({"Host": "192.0.2.1"}, 403),
            ({"Origin": "http://example.test"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
        ):
            self.assertEqual(self.send(self.root + "about", headers=headers)[0], status, headers)

    def test_a_long_upload_is_refused_before_it_is_sent(self) -> None:
        start = self.root + "start/file"
        self.assertEqual(self.send(start, b"", {"Content-Length": str(66 << 20)})[0], 413)
        self.assertEqual(self.send(start, b"0\r\n\r\n", {"Transfer-Encoding": "chunked"})[0], 411)
        self.assertEqual(self.send(start, method="DELETE")[0], 405)

    def test_no_path_that_a_request_names_is_read(self) -> None:
        secret = self.folder / "secret.toml"
        secret.write_text("a secret = \n")
        job = self.start("attack", _SMALL)
        self.finish(job)
        for path in (f"../..{secret}", str(secret), f"{job}/files/..", f"{job}/files/{secret}"):
            self.assertEqual(self.send(self.root + path)[0], 404, path)
        for settings in ({"profile": str(secret)}, {"sweep": f"profile=cpu,{secret}"}):
            status, body = self.try_start("attack", settings)
            self.assertEqual(status, 400)
            self.assertIn(b"the page reads no files", body)

    def test_it_listens_only_on_loopback(self) -> None:
        for address in ("0.0.0.0:0", "[::]:0", "7450"):
            self.assertIn("not a loopback address", self.lab("serve", "--listen", address, status=2))


class JobTest(WorkbenchCase):
    def test_wrong_settings_are_refused_in_words(self) -> None:
        cipher = {"algorithm": "des-ecb", "direction": "forward", "backend": "cpu"}
        for kind, settings, cause in (
            ("attack", {"peers": "many"}, "peers: many is not a whole number"),
            ("attack", {"peers": "301"}, "at most 300 peers"),
            ("attack", {"sweep": "cores=1,2", "repeat": "201"}, "at most 400 runs"),
            ("attack", {"defence": "batch,batch"}, "listed twice"),
            ("file", {**cipher, "key": "00"}, "16 hexadecimal digits"),
            ("file", {**cipher, "key": "00" * 8, "backend": "gpu"}, "has no GPU"),
            ("paper", {"paper": "--help"}, "one of the papers"),
            ("nonsense", {}, "attack, keys, file or paper"),
        ):
            status, body = self.try_start(kind, settings)
            self.assertEqual(status, 400, settings)
            self.assertIn(cause, body.decode())
        for body in (b"", b"[1]", b"[" * 10_000, b'{"a":"' + b"x" * 20_000 + b'"}'):
            self.assertEqual(self.send(self.root + "start/attack", body)[0], 400)

    def test_the_downloaded_scenario_gives_the_downloaded_figures(self) -> None:
        mixed = {"attackers": "2", "attack": "bit-flip,leech", "collude": "true", "tactics": "vouch,split"}
        job = self.start("attack", {**_SMALL, **mixed, "sweep": "lie-share=0.5,1", "repeat": "2"})
        self.finish(job)
        (self.folder / "scenario.toml").write_bytes(self.get(f"{job}/files/scenario.toml"))
        self.lab("simulate", "scenario.toml", "--summary-csv", "summary.csv")
        self.assertEqual((self.folder / "summary.csv").read_bytes(), self.get(f"{job}/files/summary.csv"))

    def test_one_job_runs_at_a_time_and_can_be_cancelled(self) -> None:
        for kind, settings in (("attack", _LONG), ("paper", {"paper": "fhe"})):
            job = self.start(kind, settings)
            self.assertEqual(self.try_start("attack", _SMALL)[0], 409)
            self.assertEqual(self.send(f"{self.root}{job}/cancel", b"")[0], 202)
            self.assertEqual(of_kind(self.finish(job, "cancelled"), "row"), [])

    def test_a_stop_signal_ends_it_during_a_job(self) -> None:
        self.start("attack", _LONG)
        self.server.terminate()
        self.assertEqual(self.server.wait(60), 0)

    def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(self) -> None:
        with (self.folder / "zeros").open("wb") as zeros:
            zeros.truncate(66 << 20)
        self.lab("compress", "--codec", "rle", "--backend", "cpu", "zeros", "packed")
        settings = {"algorithm": "rle", "direction": "back", "backend": "cpu"}
        events = self.finish(self.start("file", settings, (self.folder / "packed").read_bytes()), "failed")
        self.assertIn("over 64 MiB", events[-1]["message"])
        self.assertEqual(list(self.scratch.iterdir()), [])


class CpuAlgorithmTest(WorkbenchCase):
    choice = "cpu"
    backends: tuple[str, ...] = ("cpu",)
    plain = bytes(random.Random(1).choices(b"abc\n", k=200_001))

    def transform(self, algorithm: str, direction: str, file: bytes, keys: Event | None = None) -> bytes:
        settings = {**(keys or {}), "algorithm": algorithm, "direction": direction, "backend": self.choice}
        job = self.start("file", settings, file)
        results = of_kind(self.finish(job), "result")
        output = self.get(f"{job}/files/output")
        self.assertEqual(tuple(result["backend"] for result in results), self.backends)
        if (algorithm, direction) != ("rsa", "forward"):  # That draws a new secret each time.
            self.assertEqual({result["sha256"] for result in results}, {hashlib.sha256(output).hexdigest()})
        return output

    def make_keys(self, algorithm: str) -> Event:
        events = self.finish(self.start("keys", {"algorithm": algorithm, "backend": self.choice}))
        return of_kind(events, "keys")[-1]

    def test_the_commands_undo_what_the_workbench_does_and_so_does_it(self) -> None:
        for algorithm in _CIPHERS + _CODECS:
            with self.subTest(algorithm):
                keys = self.make_keys(algorithm) if algorithm in _CIPHERS else {}
                output = self.transform(algorithm, "forward", self.plain, keys)
                self.assertEqual(self.transform(algorithm, "back", output, keys), self.plain)
                (self.folder / "in").write_bytes(output)
                command = ["compress", "-d"]
                if algorithm == "rsa":
                    (self.folder / "key").write_text(keys["key"])
                    command = ["crypt", "unseal", "key"]
                elif keys:
                    command = ["crypt", "-d", "--cipher", algorithm, "--key", keys["key"], "--iv", keys["iv"]]
                self.lab(*command, "--backend", "cpu", "in", "out")
                self.assertEqual((self.folder / "out").read_bytes(), self.plain)

    def test_hashes_are_those_of_the_command(self) -> None:
        for content in (self.plain, b""):
            (self.folder / "in").write_bytes(content)
            self.assertEqual(
                self.transform("sha256", "forward", content).decode(), hashlib.sha256(content).hexdigest()
            )
            digest = self.lab("hash", "--parsha256", "-T", "13", "in").split()[0]
            self.assertEqual(self.transform("parsha256", "forward", content).decode(), digest)

    def test_a_paper_gets_a_figure_from_each_backend(self) -> None:
        figures = of_kind(self.finish(self.start("paper", {"paper": "parsha"})), "figure")
        self.assertEqual(tuple(figure["backend"] for figure in figures), self.backends)
        published = of_kind(self.events("about"), "comparison")
        self.assertIn(figures[0]["work"], [each["work"] for each in published if each["paper"] == "parsha"])


@unittest.skipUnless(_HAS_GPU, "it needs a GPU; set FRESHET_REQUIRE_GPU=1")
class GpuAlgorithmTest(CpuAlgorithmTest):
    backend = "gpu"
    choice = "both"
    backends = ("cpu", "gpu")
