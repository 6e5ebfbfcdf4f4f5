"""What a case consists of. Host 0 is the seed; the others fetch."""

from dataclasses import dataclass, field

from testbed.contents import Content, OneFile

SEED = 0


@dataclass(frozen=True)
class Link:
    """A host's cable to the switch. None is unshaped."""

    up_mbit: float | None = None
    down_mbit: float | None = None


@dataclass(frozen=True)
class Network:
    links: tuple[Link, ...]
    loss: float = 0  # The share of packets dropped from one host to another.
    delay_ms: float = 0  # From one host to another; a round trip takes twice as long.
    racks: tuple[int, ...] = ()  # How many hosts each has, in order. Without any there is one switch.
    trunk_mbit: float | None = None  # Each way, between a rack's switch and the core.

    def rack_of(self, host: int) -> int:
        return [rack for rack, size in enumerate(self.racks) for _ in range(size)][host]


@dataclass(frozen=True)
class Limit:
    """A rate that one host is told to keep to."""

    host: int
    upward: bool
    text: str
    bytes_per_second: float


@dataclass(frozen=True)
class Attack:
    kind: str
    hosts: tuple[int, ...]


@dataclass(frozen=True)
class DropOff:
    """The seed is to leave when it is safe. The victims are killed as it goes, and it is gone in any case."""

    victims: tuple[int, ...]
    gone_by_seconds: float


@dataclass(frozen=True)
class Targets:
    """What Freshet must not exceed."""

    ratio: float | None = None
    least_ratio: float | None = None  # Where it must leave room for others.
    seed_copies: float | None = None
    rack_copies: float | None = None
    useless_share: float | None = None
    fetcher_peak_bytes: int | None = None
    seed_peak_bytes: int | None = None
    limit_error: float | None = None
    pace_of_tuned_libtorrent: float | None = None  # As a multiple.
    pace_of_case: str | None = None
    least_share_of_pace: float = 0.9


@dataclass(frozen=True)
class Case:
    name: str
    group: str
    title: str
    size: int  # The bytes that have to reach each fetcher.
    network: Network
    targets: Targets = field(default_factory=Targets)
    flags: tuple[str, ...] = ()  # For every Freshet process.
    zones: tuple[str, ...] = ()  # The --zone of each host.
    multicasts: bool = False
    rival_stream: tuple[int, int] | None = (
        None  # From one host to another: TCP, for as long as the run lasts.
    )
    straggler: int | None = None  # A host that is not waited for.
    limit: Limit | None = None
    taker: int | None = None  # A host that sends no payload.
    frozen: int | None = None  # A host that is stopped a third of the way in.
    late: tuple[int, ...] = ()
    late_by_floors: float = 0
    kill_seed_after_copies: float | None = None
    attack: Attack | None = None
    drop_off: DropOff | None = None
    content: Content = field(default_factory=OneFile)
    source_on_disk: bool = False
    copies_on_disk: bool = False
    extra_patience_seconds: float = 0

    @property
    def hosts(self) -> range:
        return range(len(self.network.links))

    @property
    def fetchers(self) -> range:
        return self.hosts[1:]

    @property
    def attackers(self) -> tuple[int, ...]:
        return self.attack.hosts if self.attack else ()

    @property
    def timed_fetchers(self) -> list[int]:
        victims = self.drop_off.victims if self.drop_off else ()
        untimed = (self.frozen, self.straggler, *self.attackers, *victims)
        return [host for host in self.fetchers if host not in untimed]

    @property
    def has_fault(self) -> bool:
        """Whether a host is to be killed or frozen."""
        return bool(self.kill_seed_after_copies or self.drop_off or self.frozen)

    @property
    def is_shaped(self) -> bool:
        return any(link != Link() for link in self.network.links)

    @property
    def is_for_freshet_alone(self) -> bool:
        is_one_file = self.content == OneFile()
        is_special = self.flags or self.zones or self.limit or self.taker or self.attack or self.drop_off
        return bool(is_special or self.multicasts or self.source_on_disk or not is_one_file)
