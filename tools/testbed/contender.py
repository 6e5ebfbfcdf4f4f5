"""What a trial needs of a program that it times."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from testbed.lan import Lan
from testbed.process import Process, Processes
from testbed.scenario import SEED, Case
from testbed.workspace import Workspace


@dataclass(frozen=True)
class Stage:
    case: Case
    lan: Lan
    workspace: Workspace
    processes: Processes
    honest_nodes: set[str] = field(default_factory=set)


def host_name(host: int) -> str:
    return "seed" if host == SEED else f"fetcher{host}"


class Contender(Protocol):
    @property
    def name(self) -> str: ...

    def enters(self, case: Case) -> bool: ...

    def start(self, stage: Stage) -> list[Process]:
        """A process for each host. The seed serves; a fetcher prints `ready`, waits, and then `complete`."""

    def useless_share(self, complete: dict[str, Any]) -> float | None:
        """How much of what a fetcher received added nothing, if its `complete` event tells."""
