"""The metrics and the shipped alerts, as Prometheus itself reads them."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

_REPOSITORY = Path(__file__).resolve().parents[2]
_METRICS = (_REPOSITORY / "tests/data/metrics.txt").read_text()  # web_tests holds the daemon to this.


class PrometheusTest(unittest.TestCase):
    def assert_promtool_passes(self, *arguments: str, stdin: str = "") -> None:
        promtool = shutil.which("promtool") or shutil.which("promtool", path=_REPOSITORY / ".venv/bin")
        if not promtool:
            self.assertIsNone(os.getenv("CI"), "tools/install-deps did not install promtool")
            self.skipTest("promtool is not installed; run tools/install-deps --check")
        done = subprocess.run(
            [promtool, *arguments], input=stdin, capture_output=True, text=True, timeout=120, cwd=_REPOSITORY
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_the_metrics_are_well_formed(self) -> None:
        self.assert_promtool_passes("check", "metrics", stdin=_METRICS)

    def test_the_alerts_fire_when_they_should(self) -> None:
        self.assert_promtool_passes("test", "rules", "tests/deploy/alert_cases.yaml")

    def test_the_alerts_use_only_metrics_that_exist(self) -> None:
        used = set(re.findall(r"freshet_\w+", (_REPOSITORY / "config/alerts.yaml").read_text()))
        self.assertTrue(used)
        self.assertLessEqual(used, set(re.findall(r"# TYPE (\w+)", _METRICS)))
