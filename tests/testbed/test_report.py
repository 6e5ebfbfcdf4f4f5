import unittest
from dataclasses import replace
from xml.etree import ElementTree

from examples import FETCHER, SEED, run

from testbed import chart, report
from testbed.results import Run
from testbed.summary import summarise
from testbed.system import BenchError
from testbed.units import MIB


def misses(*runs: Run) -> list[str]:
    return [name for row in summarise(runs) for name, figure in row.figures.items() if figure.is_missed]


class SummaryTest(unittest.TestCase):
    def test_the_median_is_held_against_the_target(self) -> None:
        self.assertEqual(misses(run("8x100", 10.1), run("8x100", 20), run("8x100", 10.2)), [])
        self.assertEqual(misses(run("8x100", 10.1), run("8x100", 20), run("8x100", 10.4)), ["ratio"])

    def test_one_unfinished_run_is_a_miss(self) -> None:
        (row,) = summarise([run("seed-killed", 10), run("seed-killed", None), run("seed-killed", 10)])
        self.assertEqual((row.finished, row.is_missed), (2, True))

    def test_only_freshet_has_targets(self) -> None:
        self.assertFalse(summarise([run("8x100", None, "libtorrent")])[0].is_missed)

    def test_waste_is_a_miss(self) -> None:
        self.assertEqual(misses(run("8x100", 10, seed=replace(SEED, sent_copies=1.03))), ["seed copies"])
        self.assertEqual(
            misses(run("dense", 10, fetcher=replace(FETCHER, useless_share=0.02))), ["useless %"]
        )

    def test_the_pair_is_held_against_tuned_libtorrent(self) -> None:
        rivals = run("pair", 2, "libtorrent-tuned"), run("pair", 20, "libtorrent")
        self.assertEqual(misses(run("pair", 1.8), *rivals), [])
        self.assertEqual(misses(run("pair", 1.9), *rivals), ["MB/s"])

    def test_the_large_file_is_held_against_the_small(self) -> None:
        self.assertEqual(misses(run("scale-1g", 2), run("scale-10g", 21)), [])
        self.assertEqual(misses(run("scale-1g", 2), run("scale-10g", 24)), ["MB/s"])

    def test_the_memory_target_is_for_fetchers(self) -> None:
        self.assertEqual(misses(run("scale-1g", 2)), [])
        self.assertEqual(
            misses(run("scale-1g", 2, fetcher=replace(FETCHER, peak_bytes=257 * MIB))), ["peak MiB"]
        )

    def test_huge_shares_bound_the_seeds_memory_too(self) -> None:
        self.assertEqual(misses(run("million-files", 2)), [])
        self.assertEqual(
            misses(run("million-files", 2, seed=replace(SEED, peak_bytes=513 * MIB))), ["seed MiB"]
        )

    def test_a_limit_is_missed_from_either_side(self) -> None:
        for seconds, missed in ((7.5, ["rate/limit"]), (8.1, []), (8.8, ["rate/limit"])):
            self.assertEqual(misses(run("up-50M", seconds)), missed)
            self.assertEqual(misses(run("down-10MiB", seconds)), missed)

    def test_sizes_are_not_mixed(self) -> None:
        self.assertEqual(len(summarise([run("8x100", 10), replace(run("8x100", 1), size=MIB)])), 2)


class ReportTest(unittest.TestCase):
    def test_each_figure_stands_beside_its_target(self) -> None:
        table = report.medians(summarise([run("8x100", 11), run("8x100", None, "libtorrent")]))
        headings, freshet, libtorrent = table.splitlines()
        self.assertEqual(freshet.index("1.100 (<= 1.03) MISSED"), headings.index("ratio"))
        self.assertEqual(freshet.index("1.010 (<= 1.02)  "), headings.index("seed copies"))
        self.assertEqual(libtorrent.index("0/1"), headings.index("finished"))
        self.assertNotIn("rate/limit", headings)


class ChartTest(unittest.TestCase):
    def draw(self, *runs: Run) -> ElementTree.Element:
        return ElementTree.fromstring(chart.draw(summarise(runs)))

    def test_bars_are_in_proportion(self) -> None:
        *_, freshet, libtorrent = self.draw(run("8x100", 20, "libtorrent"), run("8x100", 10)).iterfind(
            "{*}rect"
        )
        self.assertEqual(2 * float(freshet.attrib["width"]), float(libtorrent.attrib["width"]))

    def test_failures_and_cut_bars_say_so(self) -> None:
        labels = set(self.draw(run("8x100", None), run("8x100", 90, "libtorrent")).itertext())
        self.assertLessEqual({"did not finish", "9.00 »"}, labels)

    def test_unshaped_cases_are_left_out(self) -> None:
        with self.assertRaises(BenchError):
            self.draw(run("pair", 2))
