"""Made-up runs."""

from dataclasses import replace

from testbed.cases import select
from testbed.results import HostResult, Run
from testbed.units import MIB

SEED = HostResult("seed", None, 1.01, 0.01, None, 1.0, 500 * MIB)
FETCHER = HostResult("fetcher1", 10.0, 0.9, 1.02, 0.0, 2.0, 40 * MIB)


def run(
    case: str,
    seconds: float | None,
    contender: str = "freshet",
    seed: HostResult = SEED,
    fetcher: HostResult = FETCHER,
) -> Run:
    """A run whose plain copy took 10 seconds."""
    chosen = select([case])[0]
    hosts = (seed, *(replace(fetcher, seconds=seconds) for _ in chosen.fetchers))
    return Run(case, contender, chosen.size, 10.0, seconds, hosts)
