"""When to kill the seed."""

_CHATTER_COPIES = 0.001  # Control messages go on after the payload has stopped.


class Fuse:
    """Blows after so many copies. A seed that stops short of them dies when it would have sent them."""

    def __init__(self, fatal_copies: float) -> None:
        self._fatal_copies = fatal_copies
        self._busy_at = 0.0
        self._busy_copies = 0.0

    def blows(self, now: float, copies: float) -> bool:
        """The unit of time is what one copy takes on the seed's uplink."""
        if copies - self._busy_copies > _CHATTER_COPIES:
            self._busy_at, self._busy_copies = now, copies
        return copies >= 1 and copies + (now - self._busy_at) >= self._fatal_copies
