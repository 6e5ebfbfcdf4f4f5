"""The cases, with their targets."""

import math
import random
import re
from collections.abc import Sequence
from dataclasses import replace

from testbed.contents import Content, EditedFolder, SmallFiles, SparseImage
from testbed.scenario import SEED, Attack, Case, DropOff, Limit, Link, Network, Targets
from testbed.system import BenchError
from testbed.units import GIB, MIB

_NEAR_BOUND = Targets(ratio=1.15)
_ATTACKS = "random bit-flip false-vector cancel overflow sleeper replay promise leech false-manifest sybil"


def _even(fetchers: int, mbit: float | None) -> Network:
    return Network((Link(mbit, mbit),) * (1 + fetchers))


def drop_off(name: str, victims: tuple[int, ...]) -> Case:
    network = Network((Link(400, 400), *(Link(15, 50),) * 8))
    title = "8 fetchers, the seed leaves and two of them die"
    case = Case(name, "table", title, 24 * MIB, network, Targets(seed_copies=1.6))
    return replace(case, drop_off=DropOff(victims, gone_by_seconds=3))


def _table() -> list[Case]:
    def case(name: str, title: str, mib: int, network: Network, targets: Targets) -> Case:
        return Case(name, "table", title, mib * MIB, network, targets)

    uneven = Network((Link(100, 100), *(Link(200, 100), Link(10, 100)) * 4))
    # On even links the swarm ends as the seed's first copy does, so there would be no seed left to kill.
    slow_relays = Network((Link(100, 100), *(Link(50, 100),) * 8))
    dense_targets = Targets(ratio=1.15, useless_share=0.01)
    return [
        case("8x100", "8 fetchers, 100 Mbit/s", 128, _even(8, 100), Targets(ratio=1.03, seed_copies=1.02)),
        case("16x50", "16 fetchers, 50 Mbit/s", 64, _even(16, 50), Targets(ratio=1.06)),
        replace(
            case("dense", "8 fetchers, 50 Mbit/s, dense coding", 64, _even(8, 50), dense_targets),
            flags=("--coding", "dense"),
        ),
        case("uneven", "8 fetchers, uplinks of 10 and 200 Mbit/s", 128, uneven, _NEAR_BOUND),
        replace(
            case("seed-killed", "8 fetchers, seed killed after 1.05 copies", 64, slow_relays, Targets()),
            kill_seed_after_copies=1.05,
        ),
        drop_off("drop-off", (1, 2)),
        case("pair", "One pair, unshaped", 1024, _even(1, None), Targets(pace_of_tuned_libtorrent=1.1)),
    ]


def _racks() -> list[Case]:
    def cases(sizes: tuple[int, ...], mbit: int, mib: int, unlabelled: float, labelled: float) -> list[Case]:
        network = replace(_even(sum(sizes) - 1, mbit), racks=sizes, trunk_mbit=mbit)
        name = f"racks-{len(sizes)}"
        title = f"Racks of {', '.join(map(str, sizes[:-1]))} and {sizes[-1]} hosts, {mbit} Mbit/s"
        plain = Case(name, "racks", title, mib * MIB, network, Targets(ratio=unlabelled))
        return [
            plain,
            replace(
                plain,
                name=f"{name}-zones",
                title=f"{title}, with zones",
                zones=tuple(f"rack-{network.rack_of(host)}" for host in plain.hosts),
                targets=Targets(ratio=labelled, rack_copies=1.1),
            ),
            replace(
                plain,
                name=f"{name}-wrong",
                title=f"{title}, with wrong zones",
                zones=tuple(f"rack-{host % len(sizes)}" for host in plain.hosts),
                targets=Targets(),
            ),
        ]

    return [*cases((5, 4), 100, 64, 1.30, 1.12), *cases((5, 4, 4), 50, 48, 1.55, 1.15)]


def _fast() -> list[Case]:
    return [
        Case("4x1000", "fast", "4 fetchers, 1 Gbit/s", 512 * MIB, _even(4, 1000), Targets(ratio=1.06)),
        Case("8x500", "fast", "8 fetchers, 500 Mbit/s", 384 * MIB, _even(8, 500), Targets(ratio=1.15)),
    ]


def _multicast() -> list[Case]:
    def case(name: str, title: str, network: Network, targets: Targets, mib: int = 128) -> Case:
        return Case(f"multicast{name}", "multicasts", title, mib * MIB, network, targets, multicasts=True)

    weak = Link(5, 100)
    room = Network((Link(100, 100), *(weak,) * 8))
    title = "8 fetchers with 5 Mbit/s uplinks, 100 Mbit/s"
    racks = replace(_even(12, 50), racks=(5, 4, 4), trunk_mbit=50)
    trunk = replace(_even(4, 1000), racks=(2, 3), trunk_mbit=100)
    fair = Targets(ratio=3, least_ratio=1.5)  # An even share takes two copies' time.
    with_ninth = Network((*room.links, Link(5, 10)))
    unslowed = Targets(pace_of_case="multicast", least_share_of_pace=1 / 1.05)
    return [
        case("", title, room, Targets(ratio=1.04)),
        case("-loss-1", "The same, each losing 1%", replace(room, loss=0.01), Targets(ratio=1.08)),
        case("-loss-5", "The same, each losing 5%", replace(room, loss=0.05), Targets(ratio=1.2)),
        replace(case("-slow", "The same, beside one at 10 Mbit/s", with_ninth, unslowed), straggler=9),
        replace(
            case("-late", "The same, and 4 join halfway", room, Targets(ratio=1.15)),
            late=(5, 6, 7, 8),
            late_by_floors=0.5,
        ),
        case(
            "-fast-seed",
            "The same, from a seed at 1 Gbit/s",
            Network((Link(1000, 1000), *room.links[1:])),
            Targets(ratio=1.1),
        ),
        case("-racks", "Racks of 5, 4 and 4 hosts, 50 Mbit/s", racks, Targets(ratio=1.1), 48),
        case("-2x1000", "2 fetchers, 1 Gbit/s", _even(2, 1000), Targets(ratio=1.15), 512),
        replace(
            case("-tcp-uplink", "TCP shares the seed's uplink", _even(4, 100), fair, 64), rival_stream=(0, 1)
        ),
        replace(case("-tcp-trunk", "TCP shares a trunk", trunk, fair, 64), rival_stream=(1, 4)),
        replace(
            case(
                "-flood",
                "8 fetchers, 50 Mbit/s, and one floods the group",
                _even(9, 50),
                Targets(ratio=1.5),
                64,
            ),
            attack=Attack("flood", (9,)),
        ),
    ]


def random_mix(seed: int) -> Case:
    # Only random() is promised to give the same numbers in every version of Python.
    draw = random.Random(seed).random

    def mbit(least: int, most: int) -> int:
        return round(least * math.pow(most / least, draw()))

    # The ranges overlap so that any of the three bounds may be the largest.
    links = [Link(mbit(40, 200), mbit(50, 400))]
    links += [Link(mbit(10, 200), mbit(50, 400)) for _ in range(5 + int(8 * draw()))]
    title = f"{len(links) - 1} fetchers, random rates"
    return Case(f"mix-{seed}", "untuned", title, 64 * MIB, Network(tuple(links)), _NEAR_BOUND)


def _untuned() -> list[Case]:
    def case(name: str, title: str, mib: int = 64, network: Network | None = None) -> Case:
        return Case(name, "untuned", title, mib * MIB, network or _even(8, 50), _NEAR_BOUND)

    def with_joiners(name: str, title: str, floors: float) -> Case:
        targets = Targets(ratio=1.15, seed_copies=1.15)
        return replace(case(name, title, 32), late=(5, 6, 7, 8), late_by_floors=floors, targets=targets)

    return [
        *(random_mix(seed) for seed in (1, 2, 3)),
        case("3-peers", "3 fetchers, 100 Mbit/s", 128, _even(3, 100)),
        case("32-peers", "32 fetchers, 25 Mbit/s", 32, _even(32, 25)),
        case("32-slow", "32 fetchers, 10 Mbit/s", 32, _even(32, 10)),
        replace(case("taker", "8 fetchers, 50 Mbit/s, one only takes"), taker=1),
        replace(case("freeze", "8 fetchers, 50 Mbit/s, one freezes"), frozen=1),
        case("loss", "8 fetchers, 50 Mbit/s, 1% loss", network=replace(_even(8, 50), loss=0.01)),
        case("delay", "8 fetchers, 50 Mbit/s, 20 ms each way", network=replace(_even(8, 50), delay_ms=20)),
        case("slow", "8 fetchers, 5 Mbit/s", 8, _even(8, 5)),
        with_joiners("late", "8 fetchers, 50 Mbit/s, 4 join halfway", 0.5),
        with_joiners("later", "8 fetchers, 50 Mbit/s, 4 join afterwards", 1.25),
    ]


def _scale() -> list[Case]:
    def case(gib: int, pace_of_case: str | None) -> Case:
        targets = Targets(fetcher_peak_bytes=256 * MIB, pace_of_case=pace_of_case)
        title = "One pair, unshaped, source on disk"
        return Case(f"scale-{gib}g", "scale", title, gib * GIB, _even(1, None), targets, source_on_disk=True)

    return [case(1, None), case(10, "scale-1g")]


def _limits() -> list[Case]:
    def case(name: str, title: str, mib: int, fetchers: int, limit: Limit) -> Case:
        return Case(
            name, "limits", title, mib * MIB, _even(fetchers, None), Targets(limit_error=0.05), limit=limit
        )

    return [
        case("up-50M", "One pair, --up-limit 50M", 384, 1, Limit(SEED, True, "50M", 50e6)),
        case(
            "up-100mbit",
            "3 fetchers, seed at --up-limit 100mbit",
            96,
            3,
            Limit(SEED, True, "100mbit", 12.5e6),
        ),
        case(
            "down-10MiB",
            "3 fetchers, one at --down-limit 10MiB/s",
            80,
            3,
            Limit(1, False, "10MiB/s", 10 * MIB),
        ),
    ]


def _folders() -> list[Case]:
    def on_disk(name: str, title: str, size: int, content: Content, targets: Targets) -> Case:
        case = Case(name, "folders", title, size, _even(1, None), targets, content=content)
        return replace(case, source_on_disk=True, copies_on_disk=True, extra_patience_seconds=600)

    title = "50,000 files of 2 KB, 100 Mbit/s"
    small = Case(
        "small-files", "folders", title, 10**8, _even(1, 100), Targets(ratio=1.25), content=SmallFiles(2000)
    )
    bounded = Targets(fetcher_peak_bytes=512 * MIB, seed_peak_bytes=512 * MIB)
    edited = EditedFolder(large_files=32, large_bytes=30 * 10**6)
    return [
        small,
        replace(
            small,
            name="small-files-disk",
            title=f"{title}, on disk",
            source_on_disk=True,
            copies_on_disk=True,
        ),
        replace(
            small,
            name="files-64k",
            title="2,000 files of 64 KiB, 100 Mbit/s",
            size=125 * MIB,
            targets=Targets(seed_copies=1.03),
            content=SmallFiles(65_536),
        ),
        on_disk("million-files", "A million files of 200 bytes", 200 * 10**6, SmallFiles(200), bounded),
        on_disk("sparse-100g", "A sparse image of 100 GB", 400 * MIB, SparseImage(100 * 10**9), bounded),
        on_disk("reuse", "One new file in a folder of 1 GB", 40 * 10**6, edited, Targets(seed_copies=1.1)),
    ]


def _attacks() -> list[Case]:
    calm = Case("no-attack", "attacks", "8 fetchers, 50 Mbit/s", 64 * MIB, _even(8, 50))
    attacked = replace(
        calm, network=_even(12, 50), targets=Targets(pace_of_case=calm.name, least_share_of_pace=0.8)
    )
    return [calm] + [
        replace(attacked, name=kind, title=f"{calm.title}, 4 attackers", attack=Attack(kind, (9, 10, 11, 12)))
        for kind in _ATTACKS.split()
    ]


def all_cases() -> list[Case]:
    groups = (_table, _racks, _fast, _multicast, _untuned, _scale, _limits, _folders, _attacks)
    return [case for group in groups for case in group()]


def select(names: Sequence[str]) -> list[Case]:
    """Each name is a case, a group, `all`, mix-N for the random mix of seed N, or drop-off-A-B."""
    chosen: dict[str, Case] = {}
    for name in names:
        matches = [case for case in all_cases() if name in (case.name, case.group, "all")]
        if name.startswith("mix-") and name[4:].isdecimal():
            matches = [random_mix(int(name[4:]))]
        if victims := re.fullmatch("drop-off-([1-8])-([1-8])", name):
            matches = [drop_off(name, tuple(map(int, victims.groups())))]
        if not matches:
            raise BenchError(f"there is no case {name!r}; see --list")
        chosen.update({case.name: case for case in matches})
    return list(chosen.values())
