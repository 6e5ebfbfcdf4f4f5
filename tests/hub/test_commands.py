"""`fetch` and `add`, with hf:// names and URLs."""

import hashlib
import ssl
import subprocess

from hub_case import WEIGHTS, HubCase, contents


class CommandTest(HubCase):
    def test_fetch_fills_a_folder_and_replaces_nothing_unasked(self) -> None:
        copy = self.folder / "copy"
        self.freshet("fetch", f"hf://org/model@{self.commit}", "-o", copy, "--include", "*.json")
        self.assertEqual(contents(copy), {"config.json": b"{}", "sub/twin.json": b"{}"})
        (copy / "config.json").write_text("mine")
        self.assertIn("give --update", self.freshet("fetch", "hf://org/model", "-o", copy)["message"])
        self.assertEqual(contents(copy), {"config.json": b"mine", "sub/twin.json": b"{}"})
        done = self.freshet("fetch", "hf://org/model", "-o", copy, "--update")
        self.assertEqual((done["commit"], done["bytes_found"]), (self.commit, 2))
        self.assert_same(contents(copy), contents(self.model))
        self.assertEqual(self.freshet("fetch", "hf://org/model", "-o", copy)["bytes_from_origin"], 0)

    def test_a_token_is_found_where_the_hubs_client_keeps_it(self) -> None:
        self.origin.repositories["models/org/model"].token = "hf_t0k3n"
        fetch = ("fetch", "hf://org/model", "--include", "config.json", "-o")
        self.assertIn("give a token", self.freshet(*fetch, "a")["message"])
        self.assertFalse((self.folder / "a").exists())
        self.assertEqual(self.freshet(*fetch, "b", HF_TOKEN="hf_t0k3n")["event"], "complete")
        self.make_folder("home", {"token": b"hf_t0k3n\r\n"})
        self.assertEqual(self.freshet(*fetch, "c")["event"], "complete")

    def test_add_goes_through_the_daemons_store(self) -> None:
        daemon = self.daemon()
        self.assertEqual(self.freshet("add", "hf://org/model")["path"], str(self.home(0) / "in/model"))
        self.assert_same(contents(self.home(0) / "in/model"), contents(self.model))
        self.download(daemon)
        self.assertEqual(len(self.origin.redirected), 1)

    def test_add_takes_more_than_the_store_holds(self) -> None:
        shards = self.make_folder("shards", {str(shard): self.weights[shard:] for shard in range(4)})
        self.origin.commit("models/org/model", shards)
        self.daemon("--hub-store-size", "10M")
        self.assertEqual(self.freshet("add", "hf://org/model")["event"], "complete")
        self.assert_same(contents(self.home(0) / "in/model"), contents(shards))

    def test_a_url_becomes_a_link(self) -> None:
        self.daemon()
        url = self.origin.url + WEIGHTS
        self.assertIn("does not have that SHA-256", self.freshet("add", url, "--sha256", "0" * 64)["message"])
        self.assertEqual(contents(self.home(0) / "in"), {})
        self.origin.faults = ["cut"]
        link = self.freshet("add", url, "--sha256", hashlib.sha256(self.weights).hexdigest().upper())["link"]
        self.freshet("fetch", link, number=1)
        self.assert_same((self.folder / "weights.safetensors").read_bytes(), self.weights)

    def test_the_origins_certificate_is_checked(self) -> None:
        key, certificate = self.folder / "key.pem", self.folder / "certificate.pem"
        subject = ("-subj", "/CN=hub", "-addext", "subjectAltName=IP:127.0.0.1")
        argv = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ed25519",
            "-nodes",
            *subject,
            "-keyout",
            str(key),
            "-out",
            str(certificate),
        ]
        subprocess.run(argv, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.origin.servers[0].socket = context.wrap_socket(self.origin.servers[0].socket, server_side=True)
        self.origin.url = self.origin.url.replace("http:", "https:")
        fetch = ("fetch", "hf://org/model", "-o", "copy", "--include", "config.json")
        self.assertIn("certificate", self.freshet(*fetch)["message"])
        self.assertEqual(self.freshet(*fetch, SSL_CERT_FILE=str(certificate))["event"], "complete")
