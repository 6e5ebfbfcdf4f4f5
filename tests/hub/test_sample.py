"""The Kubernetes sample's settings, given to a real daemon."""

import os
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import yaml
from hub_case import FRESHET, WEIGHTS, HubCase

from testbed.daemon_load import running_daemon

_SAMPLE = Path(__file__).resolve().parents[2] / "docker/kubernetes-hub.yaml"


class SampleTest(HubCase):
    def test_the_mirror_answers_the_pod_under_the_services_name(self) -> None:
        settings, service, pod = yaml.safe_load_all(_SAMPLE.read_text())
        endpoint = urlsplit(pod["spec"]["containers"][0]["env"][0]["value"])
        (port,) = service["spec"]["ports"]
        self.assertEqual((endpoint.hostname, endpoint.port), (service["metadata"]["name"], port["port"]))
        self.assertEqual(settings["data"]["FRESHET_HUB_MIRROR"], f"[::]:{port['targetPort']}")
        variables = settings["data"] | {"FRESHET_HUB_MIRROR": "0", "FRESHET_FLEET_KEY": str(self.key)}
        self.assertEqual(variables.keys(), settings["data"].keys())
        with (
            mock.patch.dict(os.environ, variables),
            running_daemon(FRESHET, self.home(0), *self.flags()) as daemon,
        ):
            self.assert_same(self.get(daemon, WEIGHTS, Host=endpoint.netloc).body, self.weights)
