"""Hosts whose kernel has no IPv6."""

import sys
from pathlib import Path

import yaml
from lan_case import PATIENCE_SECONDS, LanCase
from topology import Host

from testbed.system import run

_WITHOUT_IPV6 = (sys.executable, "-I", Path(__file__).with_name("without_ipv6.py"))
_DOCKER = Path(__file__).resolve().parents[2] / "docker"
_GET = """
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1], timeout=60)
connection.request("GET", sys.argv[2])
print(connection.getresponse().status)
"""


class NoIpv6Test(LanCase):
    def status_of(self, client: Host, address: str, path: str) -> int:
        return int(run(*client.command(sys.executable, "-I", "-c", _GET, address, path)))

    def test_the_daemon_sets_pod_answers_its_probes(self) -> None:
        documents = yaml.safe_load_all((_DOCKER / "kubernetes.yaml").read_text())
        (daemon_set,) = (each for each in documents if each["kind"] == "DaemonSet")
        (container,) = daemon_set["spec"]["template"]["spec"]["containers"]
        pod, kubelet = self.host("10.77.0.1/24"), self.host("10.77.0.2/24")
        daemon = self.start(pod, *container["args"], wrapper=_WITHOUT_IPV6)
        self.processes.expect(daemon, "ready", PATIENCE_SECONDS)
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            get = container[probe]["httpGet"]
            self.assertEqual(self.status_of(kubelet, f"10.77.0.1:{ports[get['port']]}", get["path"]), 200)

    def test_the_compose_files_seed_serves_its_page(self) -> None:
        command = yaml.safe_load((_DOCKER / "compose.yaml").read_text())["services"]["seed"]["command"]
        seed, browser = self.host("10.77.0.1/24"), self.host("10.77.0.2/24")
        self.processes.expect(self.start(seed, *command, wrapper=_WITHOUT_IPV6), "ready", PATIENCE_SECONDS)
        self.assertEqual(self.status_of(browser, "10.77.0.1:7442", "/"), 200)

    def test_a_seed_on_the_wildcard_serves_a_fetcher_that_is_given_an_ipv6_peer_too(self) -> None:
        seed, fetcher = self.host("10.77.0.1/24"), self.host("10.77.0.2/24")
        link = self.link_of(
            self.start(seed, "seed", self.source, "--listen", "[::]:7441", wrapper=_WITHOUT_IPV6)
        )
        self.assert_completes(self.fetch(fetcher, link, "--peer", "[::1]:7441", wrapper=_WITHOUT_IPV6))

    def test_the_wildcard_keeps_both_families_where_there_is_ipv6(self) -> None:
        server = self.host("10.77.0.1/24", "fd77::1/64 nodad")
        client = self.host("10.77.0.2/24", "fd77::2/64 nodad")
        self.processes.expect(self.start(server, "daemon", "--http", "[::]:7442"), "ready", PATIENCE_SECONDS)
        for address in ("10.77.0.1:7442", "[fd77::1]:7442"):
            self.assertEqual(self.status_of(client, address, "/healthz"), 200)

    def test_one_ipv6_address_is_not_widened_to_all_of_ipv4(self) -> None:
        daemon = self.start(
            self.host("10.77.0.1/24"), "daemon", "--http", "[::1]:7442", wrapper=_WITHOUT_IPV6
        )
        self.assertIn("cannot listen on [::1]:7442", self.failure_of(daemon))
