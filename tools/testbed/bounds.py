"""The fastest that any protocol could be."""

import math

from testbed.scenario import SEED, Case


def bottleneck_mbit(case: Case) -> float | None:
    """The rate at which one copy takes as long as the case's lower bound, or None if nothing is shaped.

    The bound is the largest of the size over the seed's uplink, the slowest downlink or a trunk, and all
    copies over the sum of the uplinks. A taker's uplink does not count, nor does a frozen host. A seed
    that is to be killed gives so many copies, and the fetchers' uplinks must carry the rest. Multicast needs
    no uplink but the seed's.
    """
    links = case.network.links
    fetchers = case.timed_fetchers
    uplinks = [links[host].up_mbit or math.inf for host in (SEED, *fetchers) if host != case.taker]
    slowest_downlink = min(links[host].down_mbit or math.inf for host in fetchers)
    rate = min(uplinks[0], slowest_downlink, case.network.trunk_mbit or math.inf)
    if not case.multicasts:
        rate = min(rate, sum(uplinks) / len(fetchers))
    if case.kill_seed_after_copies and (relayed := len(fetchers) - case.kill_seed_after_copies) > 0:
        rate = min(rate, sum(uplinks[1:]) / relayed)
    return None if math.isinf(rate) else rate
