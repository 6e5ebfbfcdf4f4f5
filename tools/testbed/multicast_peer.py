"""Wraps a program of uftp or udpcast in the events of a trial.

Usage: multicast_peer.py send|receive MARK COMMAND...
A receiver starts at once, and is complete when it prints MARK. A sender starts on a line from standard input.
"""

import json
import subprocess
import sys
import time

_SECONDS_TO_LISTEN = 0.5


def _announce(event: str) -> None:
    print(json.dumps({"event": event}), flush=True)


def main(role: str, mark: str, *command: str) -> None:
    if role == "send":
        input()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as program:
        assert program.stderr
        if role == "receive":
            time.sleep(_SECONDS_TO_LISTEN)
            _announce("ready")
        for line in program.stderr:
            print(line, end="", file=sys.stderr)
            if role == "receive" and mark in line:
                _announce("complete")


if __name__ == "__main__":
    main(*sys.argv[1:])
