"""The swarm benchmark's kill of a seed, on real processes."""

from lan_case import FRESHET, LanCase

from testbed.floors import Floors
from testbed.freshet import Freshet
from testbed.results import Run
from testbed.scenario import Case, Link, Network
from testbed.trial import run_trial
from testbed.units import MIB
from testbed.workspace import Workspace

_ROUNDING_SECONDS = 0.0001  # Of the times in a log.


class SeedKilledTest(LanCase):
    def trial(self, relay_mbit: int, fatal_copies: float) -> Run:
        network = Network((Link(20, 20), *(Link(relay_mbit, 20),) * 3))
        case = Case("example", "example", "", 2 * MIB, network, kill_seed_after_copies=fatal_copies)
        workspace = Workspace(self.make_file("payload", case.size), self.folder / "hosts")
        freshet = Freshet(FRESHET, {}, ["--backend", "cpu"])
        return run_trial(case, freshet, Floors(None).of(case), workspace, self.folder / "logs")

    def seed_outlived_the_fetches(self, run: Run) -> bool:
        """A seed that still runs prints its counters when the trial stops it."""
        last_line = (self.folder / "logs/seed.log").read_text().splitlines()[-1]
        return float(last_line.split()[0]) > max(host.seconds or 0 for host in run.hosts) - _ROUNDING_SECONDS

    def test_the_seed_dies_while_fetchers_lack_data_and_they_finish(self) -> None:
        run = self.trial(relay_mbit=4, fatal_copies=1.3)
        self.assertEqual(run.failures, ())
        assert run.fault and run.seconds
        self.assertLess(run.fault.least_received_copies, 1)
        self.assertLess(run.fault.seconds, run.seconds)
        self.assertFalse(self.seed_outlived_the_fetches(run))

    def test_a_run_that_ends_before_the_kill_fails(self) -> None:
        run = self.trial(relay_mbit=20, fatal_copies=100)
        self.assertEqual((run.seconds, run.failures), (None, ("no running host was killed or frozen",)))
        self.assertTrue(self.seed_outlived_the_fetches(run))
