"""The hub's own client, in its current and its last 0.x release, through a mirror."""

import subprocess
import sys
from pathlib import Path

from hub_case import PATIENCE_SECONDS, HubCase, contents

from testbed.hub import client_environment


class ClientTest(HubCase):
    def test_both_releases_download_models_and_data_sets(self) -> None:
        self.origin.page_entries = 2
        self.origin.commit("datasets/org/data", self.model / "sub", "refs/pr/1")
        daemon = self.daemon()
        program = """
print(hub.snapshot_download("org/model"))
print(hub.snapshot_download("org/data", repo_type="dataset", revision="refs/pr/1"))
print(sorted(entry.path for entry in hub.list_repo_tree("org/model", "sub")))
for name, file, branch in [("model", "no", "main"), ("model", "empty", "no"), ("no", "empty", "main")]:
    try:
        hub.hf_hub_download(f"org/{name}", file, revision=branch)
    except Exception as error:
        print(type(error).__name__.removeprefix("Remote"))
"""
        for is_old in (False, True):
            model, data, listed, *errors = self.client(daemon, program, is_old).splitlines()
            self.assertEqual(Path(model).name, self.commit)
            self.assert_same(contents(Path(model)), contents(self.model))
            self.assertEqual(contents(Path(data)), contents(self.model / "sub"))
            self.assertEqual(listed, "['sub/twin.json', 'sub/ü 100%#.txt']")
            self.assertEqual(
                errors, ["EntryNotFoundError", "RevisionNotFoundError", "RepositoryNotFoundError"]
            )
        self.assertEqual(self.origin.sent_bytes, len(self.weights) + len("{}odd"))

    def test_the_command_line_client_fills_a_folder(self) -> None:
        environment = client_environment(f"http://{self.daemon().node()['hub_mirror']}", self.folder / "home")
        argv = [
            str(Path(sys.prefix, "bin/hf")),
            "download",
            "org/model",
            "--local-dir",
            str(self.folder / "copy"),
        ]
        subprocess.run(argv, env=environment, check=True, capture_output=True, timeout=PATIENCE_SECONDS)
        found = {
            name: body
            for name, body in contents(self.folder / "copy").items()
            if not name.startswith(".cache")
        }
        self.assert_same(found, contents(self.model))

    def test_a_client_that_got_wrong_bytes_does_not_keep_them(self) -> None:
        """The client resumes at the last whole 10 MiB, so a wrong first byte would stay in its file."""
        large = self.make_folder("large", {"file": self.weights * 5})
        self.origin.commit("models/org/large", large)
        self.origin.faults = ["wrong"]
        self.origin.bytes_a_second = 12e6
        path = self.client(self.daemon(), "print(hub.hf_hub_download('org/large', 'file'))")
        self.assert_same(Path(path).read_bytes(), self.weights * 5)
        self.assertEqual(self.origin.faults, [])

    def test_a_stream_that_got_wrong_bytes_fails(self) -> None:
        """It resumes too, but would append a whole answer to what it has."""
        self.origin.faults = ["wrong"]
        self.origin.bytes_a_second = 3e6
        program = """
try:
    with hub.HfFileSystem().open("org/model/weights.safetensors", block_size=0) as stream:
        while stream.read(100_000):
            pass
except hub.errors.HfHubHTTPError as error:
    print(error.response.status_code)
"""
        self.assertEqual(self.client(self.daemon(), program), "412")

    def test_both_releases_use_a_cache_that_freshet_filled(self) -> None:
        done = self.freshet("fetch", "hf://org/model", "--hub-cache")
        self.origin.is_down = True
        for is_old in (False, True):
            program = "print(hub.snapshot_download('org/model'))"
            path = self.client(None, program, is_old, HF_HUB_OFFLINE="1", HF_HOME=str(self.folder / "home"))
            self.assertEqual(path, done["path"])
        self.assert_same(contents(Path(done["path"])), contents(self.model))
