"""Colluders as real processes, on loopback."""

import json

from lab_case import LabCase, of_kind


class CollusionTest(LabCase):
    # The command fails for a wrong copy, a ban of an honest peer, or any packet that the true content belies.
    def test_split_errors_are_caught_and_allies_do_not_lie_to_each_other(self) -> None:
        output = self.lab(
            *(
                "swarm",
                "--megabytes",
                "2",
                "--block-words",
                "64",
                "--generation-blocks",
                "16",
                "--coding",
                "dense",
            ),
            *("--backend", "cpu", "--down-limit", "1500k", "--defence", "batch", "--json"),
            *("--fetchers", "3", "--polluters", "3", "--collude", "--attack", "cancel,cancel,leech"),
        )
        peers = of_kind([json.loads(line) for line in output.splitlines()], "peer")
        self.assertGreater(sum(peer["packets_rejected"] for peer in peers if "fetcher" in peer["name"]), 0)
        self.assertEqual([peer["banned"] for peer in peers if "polluter" in peer["name"]], [""] * 3)
