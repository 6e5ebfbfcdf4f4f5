"""Block devices as sources and targets. Each is a loop device that the test makes."""

import errno
import os
import random
import shutil
import signal
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lan_case import PATIENCE_SECONDS, LanCase

from testbed.process import Process
from testbed.system import BenchError, run

_BLOCK = 2048 * 31
_DISK = 8 << 20
_OLD = b"\xa5"  # What a disk holds at first.


def _image() -> bytes:
    """It starts and ends with zeros, and does not end on a sector boundary."""
    data = random.Random("image").randbytes
    return bytes(_BLOCK) + data(30 * _BLOCK) + bytes(41 * _BLOCK) + data(30 * _BLOCK) + bytes(_BLOCK + 77)


_IMAGE = _image()


class Disk:
    def __init__(self, path: Path, backing: Path) -> None:
        self.path = path
        self.backing = backing  # Reading or writing it goes round the device's page cache.
        self._sysfs = Path("/sys/class/block", path.name)

    def sectors_written(self) -> int:
        fields = (self._sysfs / "stat").read_text().split()
        return int(fields[6]) + int(fields[13])

    def add_partition(self) -> Path:
        """From 1 MiB to the end. It is in no table."""
        run("addpart", self.path, 1, 2048, _DISK // 512 - 2048)
        return Path(f"{self.path}p1")

    def has_partition(self) -> bool:
        return (self._sysfs / f"{self.path.name}p1").exists()


def _scribble(path: Path, offset: int, size: int = 1) -> None:
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(_OLD * size)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _mounted(source: object, point: Path, *flags: str) -> Iterator[Path]:
    point.mkdir(exist_ok=True)
    run("mount", *flags, source, point)
    try:
        yield point
    finally:
        run("umount", "--lazy", point)


class DiskCase(LanCase):
    def setUp(self) -> None:
        super().setUp()
        self.source.write_bytes(_IMAGE)
        self.origin, self.fetcher = self.host("10.77.0.1/24"), self.host("10.77.0.2/24")

    def disk(self, content: bytes = _OLD * _DISK, *flags: object, folder: Path | None = None) -> Disk:
        backing = (folder or self.folder) / f"disk-{time.monotonic_ns()}"
        backing.write_bytes(content)
        try:
            path = Path(run("losetup", "--find", "--show", "--partscan", *flags, backing).strip())
        except BenchError as error:
            self.skipTest(f"no loop device can be made: {error}")
        self.addCleanup(run, "losetup", "--detach", path)
        return Disk(path, backing)

    def partition_of(self, disk: Disk) -> Path:
        partition = disk.add_partition()
        if not partition.exists():
            self.skipTest("/dev gets no nodes for new partitions")
        return partition

    def write(self, link: str, device: Path, *flags: object) -> Process:
        return self.start(self.fetcher, "fetch", link, "-o", device, "--overwrite-device", *flags)

    def completion_of(self, fetch: Process) -> dict[str, Any]:
        complete = self.processes.expect(fetch, "complete", PATIENCE_SECONDS)
        self.wait_until("the fetch exits", lambda: fetch.has_ended)
        self.assertEqual(fetch.every_event("error"), [])
        return complete

    def wait_for_data(self, disk: Disk, blocks: int) -> None:
        self.wait_until("the disk has some data", lambda: len(self.right_blocks(disk)) >= blocks)

    def right_blocks(self, disk: Disk) -> list[int]:
        """The offsets of the image's blocks of data that it holds."""
        held = disk.path.read_bytes()
        wanted = ((at, _IMAGE[at : at + _BLOCK]) for at in range(0, len(_IMAGE), _BLOCK))
        return [at for at, block in wanted if block.strip(b"\0") and held[at : at + _BLOCK] == block]

    def assert_holds(self, disk: Disk, image: bytes = _IMAGE) -> None:
        held = disk.backing.read_bytes()
        self.assertTrue(held[: len(image)] == image, "the disk differs from the image")
        self.assertTrue(held[len(image) :] == _OLD * (len(held) - len(image)), "bytes past the image changed")


class Writing(DiskCase):
    def test_an_image_replaces_the_old_bytes_and_no_others(self) -> None:
        link = self.seed(self.origin)
        # A loop device on ramfs has no command for zeroing.
        with _mounted("ramfs", self.folder / "ramfs", "-t", "ramfs") as ramfs:
            for sector, folder in ((512, None), (4096, None), (512, ramfs)):
                with self.subTest(sector=sector, folder=folder):
                    disk = self.disk(_OLD * _DISK, "--sector-size", sector, folder=folder)
                    self.assertEqual(self.completion_of(self.write(link, disk.path))["bytes_found"], 0)
                    self.assert_holds(disk)

    def test_small_blocks_and_data_up_to_the_last_byte(self) -> None:
        self.source.write_bytes(image := _IMAGE[_BLOCK - 5000 : _BLOCK + 200_001])
        disk = self.disk()
        self.completion_of(self.write(self.seed(self.origin, "--block-words", 5), disk.path))
        self.assert_holds(disk, image)

    def test_a_symlink_is_followed_and_the_device_is_free_for_the_hook(self) -> None:
        disk = self.disk()
        disk.add_partition()
        (by_id := self.folder / "by-id").symlink_to(disk.path)
        claim = "python3 -c 'import os; os.open(os.environ[\"FRESHET_PATH\"], os.O_RDWR | os.O_EXCL)'"
        self.completion_of(self.write(self.seed(self.origin), by_id, "--update", "--on-complete", claim))
        self.assert_holds(disk)
        self.assertTrue(by_id.is_symlink() and by_id.is_block_device())
        self.assertFalse(disk.has_partition(), "the partition table was not read again")

    def test_a_second_run_fetches_only_what_differs(self) -> None:
        link, disk = self.seed(self.origin), self.disk()
        self.completion_of(self.write(link, disk.path))
        sectors = disk.sectors_written()
        self.assertEqual(self.completion_of(self.write(link, disk.path))["packets_received"], 0)
        self.assertEqual(disk.sectors_written(), sectors)

        with disk.path.open("rb") as keeps_the_cache:
            keeps_the_cache.read()
            for block in (3, 50, 80):  # Data, zeros and data.
                _scribble(disk.backing, block * _BLOCK + 9000, 8)
            self.assertEqual(len(self.right_blocks(disk)), 60, "the page cache should be stale")
            self.assertIn(
                "--overwrite-device", self.failure_of(self.start(self.fetcher, "verify", link, disk.path))
            )
            _scribble(disk.backing, 90 * _BLOCK, 8)
            complete = self.completion_of(self.write(link, disk.path))
        self.assertEqual(complete["packets_received"] - complete["packets_useless"], 3)
        self.assert_holds(disk)
        self.assertEqual(len(self.ask(self.fetcher, "verify", link, disk.path, event="verified")), 1)

    def test_a_large_image_is_found_from_a_sample(self) -> None:
        link = self.seed(self.origin, "--block-words", 32)  # 3,840 blocks of data.
        disk = self.disk(_IMAGE[: 4 * _BLOCK] + _OLD * (_DISK - 4 * _BLOCK))
        self.assertAlmostEqual(
            self.completion_of(self.write(link, disk.path))["bytes_found"], 3 * _BLOCK, delta=992
        )
        self.assert_holds(disk)

    def test_a_killed_fetch_resumes_from_what_the_device_holds(self) -> None:
        link, disk = self.seed(self.origin), self.disk()
        fetch = self.write(link, disk.path, "--down-limit", "2M")
        self.wait_for_data(disk, 10)
        self.processes.kill(fetch)
        _scribble(disk.path, self.right_blocks(disk)[0], 8)
        held = len(self.right_blocks(disk))
        self.assertEqual(self.ask(self.fetcher, "partials", event="partial"), [])
        self.assertEqual(self.completion_of(self.write(link, disk.path))["bytes_found"], held * _BLOCK)
        self.assert_holds(disk)
        self.assertEqual(list(self.state(self.fetcher).glob(".freshet-*")), [])

    def test_what_another_program_writes_meanwhile_is_mended(self) -> None:
        disk = self.disk()
        fetch = self.write(self.seed(self.origin), disk.path, "--down-limit", "4M")
        self.wait_for_data(disk, 2)
        fetch.signal(signal.SIGSTOP)
        self.assertLess(len(right := self.right_blocks(disk)), 60)
        for offset in (right[0], 0):
            _scribble(disk.path, offset, 8)
        fetch.signal(signal.SIGCONT)
        self.completion_of(fetch)
        self.assert_holds(disk)

    def test_writes_that_fail_are_not_taken_for_done(self) -> None:
        link = self.seed(self.origin)
        with _mounted("tmpfs", self.folder / "tmpfs", "-t", "tmpfs", "-o", "size=9M") as tmpfs:
            disk = self.disk(folder=tmpfs)
            run("fallocate", "--punch-hole", "--length", 6 << 20, disk.backing)
            run("mount", "-o", "remount,size=3M", tmpfs)
            with disk.path.open("rb"):  # The pages that were not written stay in the cache.
                self.assertIn(str(disk.path), self.failure_of(fetch := self.write(link, disk.path)))
                self.processes.kill(fetch)
                self.assertNotIn("complete", fetch.events)
                run("mount", "-o", "remount,size=9M", tmpfs)
                self.completion_of(self.write(link, disk.path))
            self.assert_holds(disk)

    def test_it_serves_from_the_device_before_and_after_it_is_whole(self) -> None:
        seed = self.start(self.origin, "seed", self.source)
        link = self.link_of(seed)
        self.ask(self.fetcher, "inspect", link, event="share")
        self.processes.kill(seed)
        middle = 50 * _BLOCK
        halves = (
            self.disk(_IMAGE[:middle].ljust(_DISK, _OLD)),
            self.disk((_OLD * middle + _IMAGE[middle:]).ljust(_DISK, _OLD)),
        )
        first = self.write(link, halves[0].path, "--keep-seeding")
        self.completion_of(self.start(self.origin, "fetch", link, "-o", halves[1].path, "--overwrite-device"))
        self.processes.expect(first, "complete", PATIENCE_SECONDS)
        for disk in halves:
            self.assert_holds(disk)
        self.assert_completes(self.fetch(self.origin, link))

    def test_an_older_image_is_reused(self) -> None:
        older, disk = self.disk((b"moved" + _IMAGE).ljust(_DISK, _OLD)), self.disk()
        fetch = self.write(self.seed(self.origin), disk.path, "--reuse", older.path)
        self.assertEqual(self.completion_of(fetch)["packets_received"], 0)
        self.assert_holds(disk)

    def test_deposits_are_kept_in_the_state_folder(self) -> None:
        link, disk = self.seed(self.origin, "--leave-when-safe", 0), self.disk()
        fetch = self.write(link, disk.path, "--down-limit", "1M")
        self.wait_until("they are listed", lambda: self.ask(self.fetcher, "partials", event="partial"))
        self.processes.kill(fetch)
        (partial,) = self.ask(self.fetcher, "partials", event="partial")
        self.assertEqual(
            (Path(partial["path"]).parent, partial["state"]), (self.state(self.fetcher), "abandoned")
        )
        self.completion_of(self.write(link, disk.path))
        self.assert_holds(disk)
        self.assertEqual(list(self.state(self.fetcher).glob(".freshet-*")), [])


class Refusals(DiskCase):
    def setUp(self) -> None:
        super().setUp()
        self.link = self.seed(self.origin)

    def assert_refused(self, fetch: Process, words: str) -> None:
        self.assertIn(words, self.failure_of(fetch))
        self.processes.kill(fetch)

    def test_a_device_needs_the_flag(self) -> None:
        disk = self.disk()
        (by_id := self.folder / "by-id").symlink_to(disk.path)
        for flags in (("-o", disk.path), ("-o", by_id, "--update")):
            self.assert_refused(self.start(self.fetcher, "fetch", self.link, *flags), "--overwrite-device")
        self.assert_holds(disk, b"")

    def test_the_flag_needs_a_device(self) -> None:
        for path, words in (
            (self.folder / "absent", "does not exist"),
            (self.make_file("file", 10), "is not a block device"),
            (self.folder, "is not a block device"),
            (Path("-"), "needs a block device"),
        ):
            self.assert_refused(self.write(self.link, path), words)
        self.assertFalse((self.folder / "absent").exists())

    def test_a_device_that_cannot_take_the_share(self) -> None:
        small, read_only, disk = (
            self.disk(_OLD * (len(_IMAGE) - 77)),
            self.disk(_OLD * _DISK, "-r"),
            self.disk(),
        )
        self.assert_refused(self.write(self.link, small.path), "too small")
        self.assert_refused(self.write(self.link, read_only.path), "read-only")
        self.assert_refused(self.write(self.link, disk.path, "--include", "*.img"), "--include")
        (folder := self.folder / "images").mkdir()
        shutil.copy(self.source, folder)
        link = self.link_of(self.start(self.host("10.77.0.3/24"), "seed", folder))
        self.assert_refused(self.write(link, disk.path), "is a folder")
        for each in (small, read_only, disk):
            self.assert_holds(each, b"")

    def test_a_device_that_is_in_use(self) -> None:
        disk = self.disk()
        partition = self.partition_of(disk)
        run("mkfs.ext4", "-q", partition)
        before = disk.backing.read_bytes()
        with _mounted(partition, self.folder / "mnt", "-o", "ro") as point:
            for device in (disk.path, partition):
                self.assert_refused(self.write(self.link, device), f"{partition} is mounted at {point}")
        with os.fdopen(os.open(disk.path, os.O_RDONLY | os.O_EXCL)):
            self.assert_refused(self.write(self.link, partition), "is in use")
        self.assertTrue(disk.backing.read_bytes() == before, "the disk was written")

    def test_a_device_is_claimed_while_it_is_written(self) -> None:
        disk = self.disk()
        self.write(self.link, disk.path, "--down-limit", "200K")
        self.wait_for_data(disk, 1)
        with self.assertRaises(OSError) as refusal:
            os.open(disk.path, os.O_RDONLY | os.O_EXCL)
        self.assertEqual(refusal.exception.errno, errno.EBUSY)

    def test_no_update_replaces_a_node(self) -> None:
        (shared := self.folder / "shared").mkdir()
        (shared / "disk").write_bytes(b"new")
        (target := self.folder / "target").mkdir()
        os.mknod(node := target / "disk", stat.S_IFBLK | 0o600, self.disk().path.stat().st_rdev)
        link = self.link_of(self.start(self.host("10.77.0.3/24"), "seed", shared))
        self.assert_refused(self.start(self.fetcher, "fetch", link, "-o", target, "--update"), "is a device")
        self.processes.expect(self.start(self.fetcher, "daemon"), "ready", PATIENCE_SECONDS)
        for source, words in ((self.link, "--overwrite-device"), ("http://127.0.0.1:9/disk", "is a device")):
            add = self.start(self.fetcher, "add", source, "-o", node, "--update", is_peer=False)
            self.assert_refused(add, words)
        self.assertTrue(node.is_block_device())


class Seeding(DiskCase):
    def setUp(self) -> None:
        super().setUp()
        self.golden = self.disk(_IMAGE.ljust(_DISK, b"\0"))
        self.source = self.golden.path

    def test_a_device_becomes_a_private_sparse_file(self) -> None:
        fetch = self.start(self.fetcher, "fetch", self.seed(self.origin), "-o", f"{self.folder}/copies/")
        copy = Path(self.completion_of(fetch)["path"])
        self.assertEqual(copy.name, f"{self.source.name}.img")
        self.assert_is_copy(copy, self.golden.backing)
        self.assertEqual(stat.S_IMODE(copy.stat().st_mode), 0o600)
        self.assertLess(copy.stat().st_blocks * 512, 62 * _BLOCK)

    def test_the_link_follows_the_content_alone(self) -> None:
        with self.source.open("rb") as keeps_the_cache:
            link = self.link_of_stopped_seed(self.origin)
            os.utime(self.source)
            self.assertEqual(self.link_of_stopped_seed(self.origin), link)
            keeps_the_cache.read()
            _scribble(self.golden.backing, 5 * _BLOCK, 8)
            changed = self.seed(self.origin)
        self.assertNotEqual(changed, link)
        disk = self.disk()
        self.completion_of(self.write(changed, disk.path))
        self.assert_holds(disk, self.golden.backing.read_bytes())

    def test_changed_blocks_are_withdrawn(self) -> None:
        seed = self.start(self.origin, "seed", self.source)
        link = self.link_of(seed)
        _scribble(self.source, 5 * _BLOCK, 8)
        fetch = self.fetch(self.fetcher, link)
        self.wait_until(
            "it says so", lambda: any(f"{self.source} has changed" in line[2] for line in seed.lines)
        )
        self.assertNotIn("complete", fetch.events)

    def test_a_mounted_device_must_be_read_only(self) -> None:
        partition = self.partition_of(self.golden)
        run("mkfs.ext4", "-qF", partition)
        with _mounted(partition, self.folder / "mnt") as point:
            refusal = self.failure_of(self.start(self.origin, "seed", self.source))
            self.assertIn(f"{partition} is mounted read-write at {point}", refusal)
            run("mount", "-o", "remount,ro", point)
            self.assert_completes(self.fetch(self.fetcher, self.seed(self.origin)))

    def test_a_daemon_serves_and_watches_a_device_and_never_deletes_it(self) -> None:
        def start_daemon() -> Process:
            daemon = self.start(self.origin, "daemon")
            self.processes.expect(daemon, "ready", PATIENCE_SECONDS)
            return daemon

        def add() -> str:
            return str(self.ask(self.origin, "add", self.source, event="link")[0]["link"])

        daemon, link = start_daemon(), add()
        self.assertEqual(add(), link)
        self.assert_completes(self.fetch(self.fetcher, link))
        _scribble(self.source, 5 * _BLOCK, 8)
        self.processes.expect(daemon, "failed", PATIENCE_SECONDS)
        self.assertNotEqual(add(), link)

        self.processes.kill(daemon)
        _scribble(self.golden.backing, 6 * _BLOCK, 8)
        self.processes.expect(start_daemon(), "failed", PATIENCE_SECONDS)
        self.assert_completes(self.fetch(self.fetcher, add()))
        self.ask(self.origin, "remove", "--delete", 1, event="removed")
        self.assertTrue(self.source.is_block_device())
