import unittest

from testbed.fuse import Fuse


def verdicts(*readings: tuple[float, float]) -> list[bool]:
    fuse = Fuse(1.05)
    return [fuse.blows(now, copies) for now, copies in readings]


class FuseTest(unittest.TestCase):
    def test_a_slow_seed_gets_to_send_its_copies(self) -> None:
        self.assertEqual(verdicts((2, 1), (2.08, 1.04), (2.12, 1.06)), [False, False, True])

    def test_a_frugal_seed_dies_when_it_would_have_sent_them(self) -> None:
        self.assertEqual(verdicts((1.01, 1.01), (1.04, 1.0101), (1.051, 1.0102)), [False, False, True])

    def test_no_seed_dies_before_one_copy_is_out(self) -> None:
        self.assertEqual(verdicts((0.9, 0.9), (5, 0.9)), [False, False])
