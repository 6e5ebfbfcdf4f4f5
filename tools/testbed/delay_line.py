"""A tap that gives back every frame late, for kernels without netem. Usage: delay_line.py NAME MS"""

import fcntl
import os
import struct
import sys
import time
from collections import deque
from contextlib import suppress

# From linux/if_tun.h.
_TUNSETIFF, _TUNSETOFFLOAD = 0x400454CA, 0x400454D0
_IFF_TAP, _IFF_NO_PI, _IFF_VNET_HDR = 0x0002, 0x1000, 0x4000
_TUN_F_CSUM, _TUN_F_TSO4 = 0x01, 0x02

_LARGEST_FRAME_BYTES = 1 << 17
_TICK_SECONDS = 0.0005  # Waking for each frame would take much of a core from the swarm.


def open_tap(name: str) -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(tap, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _IFF_TAP | _IFF_NO_PI | _IFF_VNET_HDR))
    # Offloaded batches pass whole, as through a veth pair; frame by frame would be too much for Python.
    fcntl.ioctl(tap, _TUNSETOFFLOAD, _TUN_F_CSUM | _TUN_F_TSO4)
    return tap


def carry(tap: int, delay_seconds: float) -> None:
    in_flight: deque[tuple[float, bytes]] = deque()
    while True:
        time.sleep(_TICK_SECONDS)
        with suppress(BlockingIOError):
            while frame := os.read(tap, _LARGEST_FRAME_BYTES):
                in_flight.append((time.monotonic() + delay_seconds, frame))
        now = time.monotonic()
        while in_flight and in_flight[0][0] <= now:
            os.write(tap, in_flight.popleft()[1])


def main() -> None:
    tap = open_tap(sys.argv[1])
    print('{"event": "ready"}', flush=True)
    carry(tap, float(sys.argv[2]) / 1000)


if __name__ == "__main__":
    main()
