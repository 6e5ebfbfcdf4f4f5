import os
import shutil
import tempfile
import unittest
from pathlib import Path

from testbed.comparison import difference
from testbed.contents import EditedFolder, SmallFiles, SparseImage, older_version
from testbed.units import MIB


class FolderTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.source, self.copy = folder / "source", folder / "copy"


class ContentsTest(FolderTest):
    def test_small_files_add_up_to_the_size(self) -> None:
        SmallFiles(10).write(self.source, 6005)
        self.assertEqual(sorted(path.stat().st_size for path in self.source.glob("*/*")), [5] + [10] * 600)

    def test_an_image_takes_the_space_of_its_data(self) -> None:
        SparseImage(1000 * MIB).write(self.source, 3 * MIB)
        status = self.source.stat()
        self.assertEqual((status.st_size, 512 * status.st_blocks // MIB), (1000 * MIB, 3))

    def test_one_file_of_an_edited_folder_is_new(self) -> None:
        EditedFolder(3, 1000).write(self.source, 7000)
        older = older_version(self.source)
        edited = [path for path in self.source.iterdir() if difference(older / path.name, path)]
        self.assertEqual([path.stat().st_size for path in edited], [7000])


class ComparisonTest(FolderTest):
    def assert_differs(self, words: str) -> None:
        self.assertIn(words, difference(self.source, self.copy) or "equal")

    def test_names_modes_links_and_bytes_all_count(self) -> None:
        file, link = self.copy / "inner/file", self.copy / "link"
        (self.source / "inner").mkdir(parents=True)
        (self.source / "inner/file").write_text("right")
        (self.source / "link").symlink_to("inner")
        shutil.copytree(self.source, self.copy, symlinks=True)
        self.assertIsNone(difference(self.source, self.copy))

        link.unlink()
        self.assert_differs("link is missing")
        link.symlink_to("other")
        self.assert_differs("link points elsewhere")
        file.write_text("wrong")
        self.assert_differs("file has wrong bytes")
        file.chmod(0o700)
        self.assert_differs("file has the wrong type or mode")
        (self.copy / "extra").touch()
        self.assert_differs("extra is not in the source")

    def test_a_byte_counts_whichever_file_has_a_hole_there(self) -> None:
        for path in (self.source, self.copy):
            path.touch()
            os.truncate(path, 100 * 10**9)
        self.assertIsNone(difference(self.source, self.copy))
        with self.copy.open("r+b") as file:
            os.pwrite(file.fileno(), b"x", 50 * 10**9)
        self.assert_differs("wrong bytes")
        self.source, self.copy = self.copy, self.source
        self.assert_differs("wrong bytes")

    def test_holes_must_stay_holes(self) -> None:
        SparseImage(8 * MIB).write(self.source, MIB)
        self.copy.write_bytes(self.source.read_bytes())
        self.assert_differs("lost its holes")
