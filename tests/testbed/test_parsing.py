import io
import tempfile
import unittest
from contextlib import redirect_stderr
from pathlib import Path

import examples

from testbed import results
from testbed.cli import parse_arguments
from testbed.comparison import difference
from testbed.process import parse_event
from testbed.system import BenchError
from testbed.units import GIB, MIB, parse_size
from testbed.workspace import Workspace


class ParsingTest(unittest.TestCase):
    def test_sizes_are_decimal_or_binary(self) -> None:
        for text, size in {"123": 123, "50M": 50_000_000, "64MiB": 64 * MIB, "1.5 gib": 3 * GIB // 2}.items():
            self.assertEqual(parse_size(text), size)

    def test_bad_sizes_are_errors_with_an_example(self) -> None:
        for text in ("", "0", "-1M", "M", "5 parsecs", "100mbit"):
            with self.subTest(text), self.assertRaisesRegex(ValueError, "64MiB"):
                parse_size(text)

    def test_only_objects_that_name_an_event_are_events(self) -> None:
        self.assertEqual(parse_event('{"event": "link", "link": "x"}'), {"event": "link", "link": "x"})
        for line in ("", "words", "7", '["event"]', "{}", '{"event": "cut'):
            self.assertIsNone(parse_event(line))

    def test_cases_may_come_between_flags(self) -> None:
        options = parse_arguments(["pair", "--env", "A=b=c", "loss", "--flag=-v"])
        self.assertEqual(
            (options.cases, options.env, options.flag), (["pair", "loss"], [("A", "b=c")], ["-v"])
        )

    def test_bad_flags_are_usage_errors(self) -> None:
        for flag in ("--runs=-1", "--only=rsync", "--size=big", "--env=A"):
            with self.subTest(flag), redirect_stderr(io.StringIO()), self.assertRaisesRegex(SystemExit, "2"):
                parse_arguments([flag])

    def test_a_record_is_of_the_defaults_and_of_one_sitting(self) -> None:
        self.assertEqual(parse_arguments(["--record=x", "--runs=1", "--size=8MiB"]).record, Path("x"))
        for flag in (
            "pair",
            "--only=freshet",
            "--flag=-v",
            "--env=A=b",
            "--floors=y",
            "--load=y",
            "--runs=0",
        ):
            with self.subTest(flag), redirect_stderr(io.StringIO()), self.assertRaisesRegex(SystemExit, "2"):
                parse_arguments(["--record=x", flag])


class FilesTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_runs_survive_storage(self) -> None:
        runs = [examples.run("8x100", 10.2), examples.run("pair", None, "libtorrent")]
        (self.folder / "runs").write_text("".join(results.to_json(run) + "\n" for run in runs))
        self.assertEqual(results.load(self.folder / "runs"), runs)

    def test_other_files_are_not_taken_for_runs(self) -> None:
        for text in ("words", "[]", '{"case": "pair"}'):
            (self.folder / "runs").write_text(text)
            with self.subTest(text), self.assertRaises(BenchError):
                results.load(self.folder / "runs")

    def test_only_the_same_bytes_are_a_copy(self) -> None:
        workspace = Workspace(self.folder / "payload", self.folder / "hosts")
        content = bytes(MIB) + b"end"
        workspace.source.write_bytes(content)
        workspace.reset(range(2))
        self.assertTrue(difference(workspace.source, workspace.copy(1)))
        for copy in (content, content[:-1], content + b"!", content[:-1] + b"!"):
            workspace.copy(1).write_bytes(copy)
            self.assertEqual(difference(workspace.source, workspace.copy(1)) is None, copy == content)
