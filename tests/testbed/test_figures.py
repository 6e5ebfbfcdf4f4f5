"""The figures of the README and the manual agree with their sources."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

from examples import run

from testbed import figures, plan, results
from testbed.provenance import Provenance
from testbed.results import Fault, Run
from testbed.system import REPOSITORY, BenchError

_LAB = Path(os.environ.get("FRESHET_BIN", REPOSITORY / "build-check/bin")).resolve() / "freshet-lab"


def decimals_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![\d.])\d+\.\d+(?!\.?\d)", text))


class CommittedFiguresTest(unittest.TestCase):
    def test_the_swarm_tables_and_chart_are_those_of_the_results_file(self) -> None:
        for path, text in figures.render(REPOSITORY).items():
            self.assertEqual(path.read_text(), text, f"{path} is out of date; run tools/update-figures")

    def test_the_results_file_covers_the_plan(self) -> None:
        _, runs = results.load_record(REPOSITORY / figures.RESULTS)
        planned = {(case, program) for case, counts in plan.RUNS_BY_CASE.items() for program in counts}
        self.assertEqual({(each.case, each.contender) for each in runs}, planned)

    def test_each_decimal_of_the_readme_and_its_chart_is_in_a_table_of_the_manual(self) -> None:
        manual = (REPOSITORY / "docs/performance.md").read_text().splitlines()
        in_tables = decimals_in("\n".join(line for line in manual if line.startswith("|")))
        readme = re.sub(r"(Ubuntu|TLS|Freshet) [\d.]+", "", (REPOSITORY / "README.md").read_text())
        chart = re.sub(r"<[^>]*>", " ", (REPOSITORY / "docs/swarm.svg").read_text())
        self.assertEqual(decimals_in(readme + chart) - in_tables, set())

    @unittest.skipUnless(_LAB.exists(), "freshet-lab is not built; set FRESHET_BIN")
    def test_the_documented_command_draws_the_chart_of_pollution(self) -> None:
        manual = (REPOSITORY / "docs/simulate.md").read_text()
        (command,) = re.findall(r"`(freshet-lab simulate [^`]*--chart docs/pollution\.svg)`", manual)
        chart = Path(self.enterContext(tempfile.TemporaryDirectory()), "chart.svg")
        argv = [str(_LAB), *shlex.split(command)[1:-1], str(chart)]
        subprocess.run(argv, cwd=REPOSITORY, check=True, stdout=subprocess.DEVNULL, timeout=300)
        is_same = chart.read_bytes() == (REPOSITORY / "docs/pollution.svg").read_bytes()
        self.assertTrue(is_same, f"docs/pollution.svg is out of date; run {command}")


class RenderingTest(unittest.TestCase):
    def setUp(self) -> None:
        self.copy = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.copy / "docs").mkdir()
        for name in ("README.md", "docs/performance.md"):
            shutil.copy(REPOSITORY / name, self.copy / name)

    def render(self, *runs: Run) -> list[str]:
        """The README, the manual and the chart."""
        provenance = Provenance("2001-02-03", "abc1234", "an abacus", "9.9")
        results.save_record(self.copy / figures.RESULTS, provenance, runs)
        return list(figures.render(self.copy).values())

    def test_all_three_show_the_same_median(self) -> None:
        runs = (run("8x100", seconds) for seconds in (17.7, 11.1, 12.3))
        readme, manual, chart = self.render(*runs, run("8x100", None, "libtorrent"))
        self.assertIn("| 8 fetchers, 100 Mbit/s | 128 MiB | 1.23 | 1.01 | 3 of 3 |", readme)
        self.assertIn("| 128 MiB | 3 of 3 | 1.23 | 1.11 | 1.77 | 1.03 | no | 1.01 |", manual)
        self.assertIn("| libtorrent, defaults | 0 of 1 | did not finish |", manual)
        self.assertIn(">1.23<", chart)
        for fact in ("2001-02-03", "abc1234", "an abacus"):
            self.assertIn(fact, manual)

    def test_a_failed_run_is_shown(self) -> None:
        runs = (run("8x100", seconds) for seconds in (10, None, 10))
        readme, manual, _ = self.render(*runs, run("8x100", 20, "libtorrent"))
        self.assertIn("| 2 of 3 |", readme)
        self.assertIn("| 2 of 3 | 1.00 | 1.00 | did not finish | 1.03 | no |", manual)

    def test_a_seed_that_was_not_killed_in_time_is_never_published(self) -> None:
        killed = replace(run("seed-killed", 12), fault=Fault(7, 0.6))
        self.assertIn(">1.20<", self.render(killed, replace(killed, contender="libtorrent"))[2])
        for fault in (None, Fault(11.9, 1.01)):
            with self.subTest(fault), self.assertRaisesRegex(BenchError, "measure again"):
                self.render(killed, replace(killed, contender="libtorrent", fault=fault))

    def test_a_page_without_its_markers_is_an_error(self) -> None:
        (self.copy / "README.md").write_text("# Freshet\n")
        with self.assertRaisesRegex(BenchError, "no place for the figures"):
            self.render(run("8x100", 10), run("8x100", 20, "libtorrent"))
