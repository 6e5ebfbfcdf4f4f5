"""Running the system's tools, and tidying up whichever way the benchmark ends."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

REPOSITORY = Path(__file__).resolve().parents[2]

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class BenchError(Exception):
    """The benchmark cannot go on. The message gives the cause, then the remedy."""


def run(*argv: object, stdin: str = "") -> str:
    words = [str(word) for word in argv]
    try:
        # In a session of its own, so that a second Ctrl-C cannot cut the tidying short.
        done = subprocess.run(
            words, input=stdin, capture_output=True, text=True, timeout=600, start_new_session=True
        )
    except FileNotFoundError:
        raise BenchError(f"{words[0]} is missing; run tools/install-deps --bench") from None
    if done.returncode != 0:
        raise BenchError(f"{' '.join(words)} failed: {done.stderr.strip()}")
    return done.stdout


def stolen_seconds() -> float:
    """How long, since boot, the host of this virtual machine has kept its cores from it."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def unwind_on_signals() -> None:
    """Makes a signal leave through every `with` block, as an exception does."""

    def leave(number: int, _frame: FrameType | None) -> None:
        for each in _ENDING_SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    for number in _ENDING_SIGNALS:
        signal.signal(number, leave)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Puts signals off, so that nothing is left made but unrecorded, or half removed."""
    # Handlers are swapped rather than signals blocked, since children would inherit the mask.
    arrived: list[int] = []
    handlers = {
        each: signal.signal(each, lambda number, _: arrived.append(number)) for each in _ENDING_SIGNALS
    }
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        if arrived:
            signal.raise_signal(arrived[0])
