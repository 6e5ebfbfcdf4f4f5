"""Sweeps, repeats and profiles of `freshet-lab simulate`."""

import csv
import json
import math
import statistics
from xml.etree import ElementTree

from lab_case import REPOSITORY, LabCase, of_kind

_SMALL = ("simulate", "--peers", "4", "--size", "1MiB", "--coding", "dense", "--generation-blocks", "4")
_SERIES = (
    "--defence",
    "none,batch",
    "--sweep",
    "attacker-share=0,1/3",
    "--sweep",
    "delay=1ms,2ms",
    "--repeat",
    "3",
)
_PROFILE = 'version = 1\nhardware = "an abacus"\nbackend = "{}"\n[[groups]]\nname = "modp1024"\neach = [{}]\n'


class ExperimentTest(LabCase):
    def rows(self, *arguments: str) -> list[dict[str, str]]:
        self.table = self.lab(*arguments, "--summary-csv", "summary.csv")
        with (self.folder / "summary.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def test_each_run_has_a_row_that_is_enough_to_repeat_it(self) -> None:
        rows = self.rows(*_SMALL, *_SERIES, "--random-seed", "7", "--attack", "cancel", "--attack", "leech")
        self.assertEqual(
            [(row["attackers"], row["delay"], row["defence"], row["random_seed"]) for row in rows],
            [
                (attackers, delay, defence, seed)
                for attackers in ("0", "2")
                for delay in ("0.001000", "0.002000")
                for defence in ("none", "batch")
                for seed in ("7", "8", "9")
            ],
        )
        row = rows[-5]
        self.assertEqual(row["attack"], "cancel+leech")
        columns = list(row)
        flags = [
            f"--{key.replace('_', '-')}={row[key]}"
            for key in columns[columns.index("size") : columns.index("fetcher_groups")]
            if row[key] and key != "attacker_share"
        ]
        self.assertEqual(self.rows("simulate", "--defence", row["defence"], *flags), [row])

    def test_the_number_of_cores_changes_no_byte(self) -> None:
        outputs = [self.lab(*_SMALL, *_SERIES, "--json", "--jobs", jobs) for jobs in ("1", "3")]
        self.assertEqual(outputs[0], outputs[1])
        for line in outputs[0].splitlines():
            self.assertLessEqual({"random_seed", "attacker_share", "profile", "group"}, set(json.loads(line)))

    def test_the_columns_of_version_1(self) -> None:
        self.assertEqual(
            ",".join(self.rows(*_SMALL)[0]),
            "defence,fetchers,survivors,finished,cut_off,seconds,floor_seconds,over_floor,seed_copies,"
            "seed_left_seconds,polluted_peers,polluted_packets,wasted_bytes,bans,median_seconds_to_ban,"
            "honest_bans,rack_copies,seed_received_copies,"
            "size,coding,generation_blocks,peers,link_rate,up,down,seed_up,seed_down,multicast,datagram_loss,"
            "delay,racks,trunk,zones,cores,profile,group,attacker_share,attackers,attacker_up,attacker_down,"
            "attack,lie_share,start,collude,tactics,target,join_within,deaths,victims,leave_when_safe,"
            "most_floors,random_seed,fetcher_groups,record_version",
        )

    def test_the_table_and_the_chart_show_means_with_their_intervals(self) -> None:
        rows = self.rows(*_SMALL, *_SERIES, "--chart", "chart.svg", "--report", "report.html")
        times = [float(row["seconds"]) for row in rows[-3:]]
        margin = 4.303 * statistics.stdev(times) / math.sqrt(3)
        self.assertIn(f"{statistics.mean(times):.3f} ± {margin:.3f}", self.table.splitlines()[8])
        charts = list(ElementTree.parse(self.folder / "chart.svg").iterfind(".//{*}svg"))
        titles = [chart.findtext("{*}title", "").split()[0] for chart in charts]
        self.assertEqual(titles, ["Seconds", "Polluted"] * 2)
        self.assertEqual(len(charts[0].findall("{*}g/{*}circle")), 4)
        self.assertEqual(len(charts[0].findall("{*}g/{*}path")), 4)
        self.assertEqual((self.folder / "report.html").read_text().count("<svg"), 12)

    def test_a_comparison_that_cannot_differ_says_why(self) -> None:
        for flags, reason in (
            (("--coding", "adaptive", "--attackers", "1", "--peers", "1"), "were combinations"),
            (("--coding", "dense"), "there are no attackers"),
            (("--coding", "dense", "--attackers", "1", "--attack", "leech"), "send no false packets"),
            (("--sweep", "trunk=1gbit,2gbit"), "trunk cannot differ: there is only one rack"),
            (("--attackers", "1", "--sweep", "target=seed,fetcher"), "the attackers do not collude"),
        ):
            self.assertIn(reason, self.lab("simulate", "--size", "4MiB", "--defence", "none,batch", *flags))
        self.assertNotIn("differ", self.lab(*_SMALL, "--attackers", "1", "--defence", "none,batch"))
        events = [
            json.loads(line) for line in self.lab(*_SMALL, "--defence", "none,each", "--json").splitlines()
        ]
        self.assertIn("no attackers", of_kind(events, "note")[0]["text"])

    def test_a_file_holds_an_experiment_and_flags_override_it(self) -> None:
        (self.folder / "a.toml").write_text(
            'size = "1MiB"\nrepeat = 2\nsummary_csv = "own.csv"\n[[sweep]]\nkey = "peers"\nvalues = [2, "3"]'
        )
        self.lab("simulate", "a.toml")
        self.assertEqual(len((self.folder / "own.csv").read_text().splitlines()), 1 + 4)
        self.assertEqual([row["peers"] for row in self.rows("simulate", "a.toml", "--peers", "5")], ["5"] * 2)

    def test_mistakes_are_refused_before_any_run(self) -> None:
        for flags, cause in (
            (("--sweep", "peers"), "such as peers=8,16,32"),
            (("--sweep", "speed=1"), "speed is not the name of a setting"),
            (("--sweep", "peers=2,"), "an empty value"),
            (("--sweep", "link-rate=1gbit,1000mbit"), "listed twice"),
            (("--sweep", "peers=2", "--sweep", "peers=3"), "swept twice"),
            (("--sweep", "peers=2", "--sweep", "cores=3", "--sweep", "racks=1"), "at most 2"),
            (("--sweep", "deaths=1,9"), "at deaths=9, 9 deaths"),
            (("--sweep", "peers=1,2", "--repeat", "5001"), "over the limit"),
            (("--attacker-share", "1"), "from 0 to 0.99"),
            (("--lie-share", "0/0"), "from 0 to 1"),
            (("--profile", "abacus"), "there is no profile abacus"),
            (("--profile", "tsunami-gpu", "--group", "ristretto255"), "no figures for ristretto255"),
        ):
            self.assertIn(cause, self.lab("simulate", *flags, status=2))
        for text, cause in (
            ('\nsummary_csv = "../a.csv"', "a.toml:2: summary_csv"),
            ('[[sweep]]\nkey = "peers"', "sweep.values is missing"),
            ('[[sweep]]\nkey = "peers"\nvalues = [1.5]', "1.5 is not a whole number"),
            ("[attackers]\ncount = 1\nshare = 0.5", "a.toml:3: attackers.share"),
        ):
            (self.folder / "a.toml").write_text(text)
            self.assertIn(cause, self.lab("simulate", "a.toml", status=1))

    def test_checks_take_the_time_that_the_profile_gives(self) -> None:
        name = '=a,"b".toml'  # It must stay one cell of text.
        pair = ("simulate", "--peers", "1", "--size", "6348800", "--coding", "dense", "--most-floors", "100")
        (self.folder / name).write_text(_PROFILE.format("gpu", "{ packets = 1, ms = 100 }"))
        batch, each = self.rows(*pair, "--profile", name, "--defence", "batch,each")
        self.assertEqual(each["profile"], "'" + name)
        self.assertAlmostEqual(float(each["seconds"]), 100 * 0.1, delta=0.5)  # There are 100 packets.
        self.assertLess(float(batch["seconds"]), 2)

    def test_the_papers_processors_and_cards_cap_the_download_at_their_published_rates(self) -> None:
        scenario = str(REPOSITORY / "config/bottleneck.toml")
        sweeps = ("--sweep", "profile=tsunami-cpu,tsunami-gpu", "--sweep", "link-rate=100kbit,1gbit")
        rows = self.rows("simulate", scenario, "--size", "16MiB", "--cores", "1", *sweeps)
        for row, megabits in zip(rows, (0.1, 0.28, 0.1, 34.7), strict=True):
            self.assertAlmostEqual(
                8e-6 * int(row["size"]) / float(row["seconds"]) / megabits, 0.95, delta=0.05
            )
        self.assertIn("checking is the bottleneck on links over 33.6 Mbit/s", self.table)
