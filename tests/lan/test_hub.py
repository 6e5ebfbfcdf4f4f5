"""Eight hosts that know only a fleet key call snapshot_download at once."""

from lan_case import FRESHET, LanCase

from testbed import hub


class HubTest(LanCase):
    def test_the_origin_serves_one_copy(self) -> None:
        model = hub.write_model(self.folder / "model", 1_500_000)
        self.assertLessEqual(hub.download(FRESHET, model, 100).copies, 1.05)
