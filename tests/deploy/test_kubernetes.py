"""What the DaemonSet asks of a cluster. tests/lan runs its command."""

import unittest
from pathlib import Path

import yaml

_MANIFEST = Path(__file__).resolve().parents[2] / "docker/kubernetes.yaml"
_HEALTHZ_SECONDS = 3  # The longest that /healthz waits before it answers.


class DaemonSetTest(unittest.TestCase):
    def setUp(self) -> None:
        (daemon_set,) = (
            each for each in yaml.safe_load_all(_MANIFEST.read_text()) if each["kind"] == "DaemonSet"
        )
        self.pod = daemon_set["spec"]["template"]["spec"]

    def tolerates(self, key: str, value: str, effect: str) -> bool:
        """By Kubernetes's rule, in which a key or an effect that is left out matches any."""
        return any(
            toleration.get("key", key) == key
            and toleration.get("effect", effect) == effect
            and (toleration.get("operator") == "Exists" or toleration.get("value") == value)
            for toleration in self.pod.get("tolerations", [])
        )

    def test_it_runs_on_tainted_gpu_nodes(self) -> None:
        for key, value in (
            ("nvidia.com/gpu", "present"),
            ("nvidia.com/gpu", "true"),
            ("amd.com/gpu", ""),
            ("sku", "gpu"),
        ):
            self.assertTrue(self.tolerates(key, value, "NoSchedule"), f"{key}={value}")

    def test_it_stays_off_a_tainted_control_plane(self) -> None:
        self.assertFalse(self.tolerates("node-role.kubernetes.io/control-plane", "", "NoSchedule"))

    def test_every_probe_waits_for_the_daemons_answer(self) -> None:
        (container,) = self.pod["containers"]
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            self.assertGreater(container[probe].get("timeoutSeconds", 1), _HEALTHZ_SECONDS, probe)
