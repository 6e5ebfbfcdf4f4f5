"""Freshet as a contender: on its defaults, but for the flags that make the case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testbed.contender import Stage, host_name
from testbed.contents import EditedFolder, older_version
from testbed.process import GATE, Process
from testbed.scenario import SEED, Case
from testbed.system import run


def case_flags(case: Case, host: int) -> list[str]:
    flags = list(case.flags)
    if case.limit and host == case.limit.host:
        flags += ["--up-limit" if case.limit.upward else "--down-limit", case.limit.text]
    if case.multicasts and host == SEED:
        flags.append("--multicast")
    if case.zones:
        flags += ["--zone", case.zones[host]]
    if host == case.taker:
        flags += ["--up-limit", "1B/s"]
    if case.late and host != SEED:
        flags.append("--keep-seeding")  # Or the first to finish would leave before the others came.
    if case.drop_off and host == SEED:
        flags += ["--leave-when-safe", str(len(case.drop_off.victims))]
    return flags


@dataclass(frozen=True)
class Freshet:
    binary: Path
    environment: Mapping[str, str]
    extra_flags: Sequence[str]
    name: str = "freshet"

    def enters(self, case: Case) -> bool:
        return True

    def start(self, stage: Stage) -> list[Process]:
        seed = self._start(stage, SEED, "seed", stage.workspace.source)
        seed.release()
        link = stage.processes.expect(seed, "link")["link"]
        is_update = isinstance(stage.case.content, EditedFolder)
        reuse = ("--reuse", older_version(stage.workspace.source)) if is_update else ()
        attack = stage.case.attack
        fetchers = [
            self._start(stage, host, "pollute", link, "--attack", attack.kind)
            if attack and host in attack.hosts
            else self._start(stage, host, "fetch", link, "-o", stage.workspace.copy(host), *reuse)
            for host in stage.case.fetchers
        ]
        return [seed, *fetchers]

    def useless_share(self, complete: dict[str, Any]) -> float:
        return float(complete["packets_useless"] / max(1, complete["packets_received"]))

    def _start(self, stage: Stage, host: int, *arguments: object) -> Process:
        state = ("--state-dir", stage.workspace.home(host) / "state")
        node = run(*stage.lan.on(host, self.binary, "id", *state)).strip()
        if host not in stage.case.attackers:
            stage.honest_nodes.add(node)
        program = self.binary.with_name("freshet-lab") if host in stage.case.attackers else self.binary
        flags = ("--json", "--config", "/dev/null", *state, *case_flags(stage.case, host), *self.extra_flags)
        argv = stage.lan.on(host, *GATE, program, *arguments, *flags)
        return stage.processes.start(
            host_name(host), argv, {"TMPDIR": str(stage.workspace.home(host)), **self.environment}
        )
