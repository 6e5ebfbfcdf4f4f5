"""Cables that delay every frame, for kernels without netem. Usage: delay_line.py MILLISECONDS TAP:TAP..."""

import fcntl
import os
import select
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


def open_tap(name: str) -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(tap, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _IFF_TAP | _IFF_NO_PI | _IFF_VNET_HDR))
    # Offloaded batches pass whole, as through a veth pair; frame by frame would be too much for Python.
    fcntl.ioctl(tap, _TUNSETOFFLOAD, _TUN_F_CSUM | _TUN_F_TSO4)
    return tap


def carry(other_end: dict[int, int], delay_seconds: float) -> None:
    taps = select.epoll()
    for tap in other_end:
        taps.register(tap, select.EPOLLIN)
    in_flight: deque[tuple[float, int, bytes]] = deque()
    while True:
        wait = max(0.0, in_flight[0][0] - time.monotonic()) if in_flight else None
        for tap, _ in taps.poll(wait):
            with suppress(BlockingIOError):
                frame = os.read(tap, _LARGEST_FRAME_BYTES)
                in_flight.append((time.monotonic() + delay_seconds, other_end[tap], frame))
        now = time.monotonic()
        while in_flight and in_flight[0][0] <= now:
            _, tap, frame = in_flight.popleft()
            with suppress(OSError):  # That end is not up yet.
                os.write(tap, frame)


def main() -> None:
    other_end: dict[int, int] = {}
    for cable in sys.argv[2:]:
        near, far = map(open_tap, cable.split(":"))
        other_end |= {near: far, far: near}
    print('{"event": "ready"}', flush=True)
    carry(other_end, float(sys.argv[1]) / 1000)


if __name__ == "__main__":
    main()
