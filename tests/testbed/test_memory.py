import mmap
import os
import subprocess
import unittest
from pathlib import Path
from unittest.mock import patch

from testbed import memory
from testbed.units import MIB


class WarmMemoryTest(unittest.TestCase):
    def test_it_frees_what_files_take_and_no_more_than_it_holds(self) -> None:
        figures = {"MemFree": 0, "Cached": 1000 * MIB}

        def resident() -> int:
            return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

        with patch.object(memory, "meminfo_bytes", figures.get):
            before = resident()
            with memory.WarmMemory(64 * MIB) as warm:
                for taken, held in ((0, 64), (40, 24), (10, 24), (500, 0)):
                    figures["Cached"] = (1000 + taken) * MIB
                    warm.top_up()
                    self.assertAlmostEqual((resident() - before) / MIB, held, delta=6)

    def test_a_later_child_does_not_inherit_its_size_as_a_peak(self) -> None:
        with memory.WarmMemory(256 * MIB):
            pass
        with subprocess.Popen(["true"]) as child:
            usage = os.wait4(child.pid, 0)[2]
        self.assertLess(usage.ru_maxrss << 10, 256 * MIB)
