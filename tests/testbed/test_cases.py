import unittest
from dataclasses import replace

from testbed.bounds import bottleneck_mbit
from testbed.cases import all_cases, random_mix, select
from testbed.freshet import case_flags
from testbed.lan import queue_discipline
from testbed.results import Fault, missed_fault
from testbed.scenario import Case, Link, Network
from testbed.system import BenchError


def swarm(*links: Link) -> Case:
    return Case("example", "example", "", 1, Network(links))


class BoundsTest(unittest.TestCase):
    def test_the_seeds_uplink_can_bind(self) -> None:
        self.assertEqual(bottleneck_mbit(swarm(Link(30, 1), Link(100, 100), Link(100, 100))), 30)

    def test_the_slowest_downlink_can_bind(self) -> None:
        self.assertEqual(bottleneck_mbit(swarm(Link(100, 100), Link(100, 40), Link(100, 100))), 40)

    def test_the_sum_of_uplinks_can_bind(self) -> None:
        self.assertEqual(bottleneck_mbit(swarm(Link(100, 100), Link(10, 100), Link(20, 100))), 65)

    def test_a_taker_needs_a_copy_and_gives_nothing(self) -> None:
        case = swarm(Link(100, 100), Link(100, 100), Link(20, 100))
        self.assertEqual(bottleneck_mbit(replace(case, taker=1)), 60)

    def test_a_frozen_host_neither_needs_nor_gives(self) -> None:
        case = swarm(Link(100, 100), Link(100, 1), Link(10, 100), Link(10, 100))
        self.assertEqual(bottleneck_mbit(replace(case, frozen=1)), 60)

    def test_a_killed_seed_leaves_the_rest_to_the_fetchers(self) -> None:
        case = swarm(Link(100, 100), Link(10, 100), Link(20, 100))
        self.assertEqual(bottleneck_mbit(replace(case, kill_seed_after_copies=1.5)), 60)

    def test_unshaped_links_have_no_bound(self) -> None:
        self.assertIsNone(bottleneck_mbit(swarm(Link(), Link())))

    def test_the_uneven_uplinks_are_enough(self) -> None:
        self.assertEqual(bottleneck_mbit(select(["uneven"])[0]), 100)

    def test_the_listed_mixes_meet_each_bound_in_turn(self) -> None:
        first, second, third = (random_mix(seed) for seed in (1, 2, 3))
        self.assertEqual(bottleneck_mbit(first), first.network.links[0].up_mbit)
        uplinks = sum(link.up_mbit or 0 for link in second.network.links)
        self.assertEqual(bottleneck_mbit(second), uplinks / len(second.fetchers))
        self.assertEqual(bottleneck_mbit(third), min(link.down_mbit or 0 for link in third.network.links[1:]))


class CasesTest(unittest.TestCase):
    def test_each_name_selects_its_case_alone(self) -> None:
        for case in all_cases():
            self.assertEqual(select([case.name]), [case])

    def test_a_case_named_twice_runs_once(self) -> None:
        self.assertEqual([case.name for case in select(["scale-10g", "scale"])], ["scale-10g", "scale-1g"])

    def test_any_seed_gives_a_mix_of_its_own(self) -> None:
        self.assertEqual(select(["mix-77"]), [random_mix(77)])
        self.assertNotEqual(random_mix(77).network, random_mix(78).network)

    def test_unknown_names_are_errors(self) -> None:
        for name in ("", "9x100", "mix-", "mix-x"):
            with self.subTest(name), self.assertRaises(BenchError):
                select([name])

    def test_freshet_runs_the_table_on_its_defaults(self) -> None:
        for case in select(["table"]):
            for host in case.hosts:
                wanted = ["--coding", "dense"] if case.name == "dense" else []
                if case.drop_off and host == 0:
                    wanted = ["--leave-when-safe", "2"]
                self.assertEqual(case_flags(case, host), wanted)

    def test_the_swarm_cannot_be_near_its_end_when_a_busy_seed_is_killed(self) -> None:
        case = select(["seed-killed"])[0]
        uplinks = [link.up_mbit or 0 for link in case.network.links]
        most_copies_delivered = (case.kill_seed_after_copies or 0) * sum(uplinks) / uplinks[0]
        self.assertTrue(0 < most_copies_delivered < 0.75 * len(case.fetchers))

    def test_every_fault_must_take_place_before_the_end(self) -> None:
        for case in select(["seed-killed", "drop-off", "freeze"]):
            self.assertTrue(missed_fault(case, None))
            self.assertTrue(missed_fault(case, Fault(9, 1.0)))
            self.assertIsNone(missed_fault(case, Fault(9, 0.9)))
        self.assertIsNone(missed_fault(select(["8x100"])[0], None))

    def test_a_takers_limit_has_a_unit(self) -> None:
        self.assertEqual(case_flags(select(["taker"])[0], 1), ["--up-limit", "1B/s"])

    def test_folders_are_for_freshet_alone(self) -> None:
        self.assertEqual({case.is_for_freshet_alone for case in select(["folders"])}, {True})
        self.assertFalse(select(["pair"])[0].is_for_freshet_alone)

    def test_only_the_limited_host_gets_a_limit(self) -> None:
        case = select(["down-10MiB"])[0]
        self.assertEqual([case_flags(case, host) for host in range(3)], [[], ["--down-limit", "10MiB/s"], []])

    def test_a_burst_is_four_milliseconds_or_32_kib(self) -> None:
        self.assertEqual(queue_discipline(100), "tbf rate 100000000bit burst 50000 latency 20ms")
        self.assertEqual(queue_discipline(5), "tbf rate 5000000bit burst 32768 latency 20ms")
