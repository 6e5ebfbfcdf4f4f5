"""Child processes that wait behind a gate and print JSON events."""

import json
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from testbed.system import BenchError, uninterrupted

# Put before a command, it holds the command's exec back until Process.release().
GATE = ("sh", "-c", """echo '{"event": "ready"}' && read -r _ && exec "$@" """, "gate")

_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Event:
    time: float
    fields: dict[str, Any]


def parse_event(line: str) -> dict[str, Any] | None:
    with suppress(ValueError):
        fields = json.loads(line)
        if isinstance(fields, dict) and "event" in fields:
            return fields
    return None


class Process:
    def __init__(self, name: str, argv: Sequence[object], environment: Mapping[str, str]) -> None:
        self.name = name
        self.events: dict[str, Event] = {}  # The latest of each kind.
        self.lines: list[tuple[float, str, str]] = []
        self.peak_bytes = 0
        self._final_cpu_seconds: float | None = None
        self._partial = {"out": b"", "err": b""}
        self._child = subprocess.Popen(
            # The kernel ends the child even when the benchmark itself is killed outright.
            ["setpriv", "--pdeathsig", "KILL", *map(str, argv)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            env={**os.environ, **environment},
            process_group=0,
        )
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._stdin = self._child.stdin
        self.streams: dict[str, IO[bytes]] = {"out": self._child.stdout, "err": self._child.stderr}

    @property
    def has_ended(self) -> bool:
        return not self.streams

    def release(self) -> None:
        with suppress(BrokenPipeError):
            self._stdin.write(b"\n")

    def signal(self, number: int) -> None:
        if self._child.returncode is None:  # Until it is reaped, the ID is still this child's.
            os.killpg(self._child.pid, number)

    def cpu_seconds(self) -> float:
        if self._final_cpu_seconds is not None:
            return self._final_cpu_seconds
        fields = Path(f"/proc/{self._child.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")  # utime and stime in proc(5)

    def thread_seconds(self) -> dict[int, tuple[str, float]]:
        """The name and processor time of each thread that is alive, by its ID."""
        threads = {}
        for task in Path(f"/proc/{self._child.pid}/task").iterdir():
            with suppress(OSError):
                name, _, rest = (task / "stat").read_text().partition("(")[2].rpartition(")")
                ticks = sum(map(int, rest.split()[11:13]))
                threads[int(task.name)] = (
                    "network" if int(task.name) == self._child.pid else name,
                    ticks / os.sysconf("SC_CLK_TCK"),
                )
        return threads

    def every_event(self, kind: str) -> list[dict[str, Any]]:
        events = (parse_event(text) for _, stream, text in self.lines if stream == "out")
        return [event for event in events if event and event["event"] == kind]

    def last_words(self) -> str:
        return next(
            (text for _, stream, text in reversed(self.lines) if stream == "err"), "nothing on stderr"
        )

    def read(self, stream: str) -> bool:
        """Takes what the stream holds. False at its end."""
        chunk = self.streams[stream].read(1 << 16)
        now = time.monotonic()
        *whole, self._partial[stream] = (self._partial[stream] + chunk).split(b"\n")
        for line in whole:
            text = line.decode(errors="replace")
            self.lines.append((now, stream, text))
            if stream == "out" and (fields := parse_event(text)):
                self.events[fields["event"]] = Event(now, fields)
        return bool(chunk)

    def reap(self) -> None:
        if self._child.returncode is not None:
            return
        self.signal(signal.SIGKILL)
        _, status, usage = os.wait4(self._child.pid, 0)
        self._child.returncode = os.waitstatus_to_exitcode(status)
        self._final_cpu_seconds = usage.ru_utime + usage.ru_stime
        self.peak_bytes = usage.ru_maxrss << 10
        for pipe in (self._stdin, *self.streams.values()):
            pipe.close()


class Processes:
    """Owns some processes, and stamps their output with the time at which it came."""

    def __init__(self) -> None:
        self._all: list[Process] = []
        self._selector = selectors.DefaultSelector()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted():
            for process in self._all:
                process.reap()
            self._selector.close()

    def start(
        self, name: str, argv: Sequence[object], environment: Mapping[str, str] | None = None
    ) -> Process:
        with uninterrupted():
            process = Process(name, argv, environment or {})
            self._all.append(process)
        for stream, pipe in process.streams.items():
            self._selector.register(pipe, selectors.EVENT_READ, (process, stream))
        return process

    def listen_until(self, is_done: Callable[[], bool], deadline: float) -> bool:
        while not is_done():
            if (remaining := deadline - time.monotonic()) <= 0:
                return False
            for key, _ in self._selector.select(remaining):
                process, stream = key.data
                if not process.read(stream):
                    self._selector.unregister(key.fileobj)
                    process.streams.pop(stream).close()
        return True

    def expect(self, process: Process, event: str, seconds: float = 300) -> dict[str, Any]:
        self.listen_until(lambda: event in process.events or process.has_ended, time.monotonic() + seconds)
        if event not in process.events:
            raise BenchError(f"{process.name} never printed {event!r}: {process.last_words()}")
        return process.events[event].fields

    def kill(self, process: Process) -> None:
        """Returns once it has gone, and all that it printed has been read."""
        process.signal(signal.SIGKILL)
        self.listen_until(lambda: process.has_ended, time.monotonic() + _GRACE_SECONDS)
        process.reap()

    def stop(self) -> None:
        """Ends them all, and gives each the time to print its last counters."""
        for process in self._all:
            process.signal(signal.SIGTERM)
            process.signal(signal.SIGCONT)
        self.listen_until(
            lambda: all(each.has_ended for each in self._all), time.monotonic() + _GRACE_SECONDS
        )
        with uninterrupted():
            for process in self._all:
                process.reap()

    def save_output(self, folder: Path, zero_time: float) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for process in self._all:
            lines = (f"{when - zero_time:9.4f} {stream} {text}\n" for when, stream, text in process.lines)
            (folder / f"{process.name}.log").write_text("".join(lines))
