"""The workbench in a real browser."""

import os
import random
import shutil

from browser import Browser
from lab_case import WorkbenchCase

_IS_IDLE = "document.querySelector('.running').hidden"


class WorkbenchPageTest(WorkbenchCase):
    def setUp(self) -> None:
        chromium = shutil.which("chromium")
        if chromium is None:
            self.assertNotIn("CI", os.environ, "tools/install-deps --check did not install chromium")
            self.skipTest("chromium is not installed; run tools/install-deps --check")
        super().setUp()
        self.browser = Browser(chromium, self.folder / "browser")
        self.addCleanup(self.browser.close)
        self.browser.open(self.address)
        self.browser.wait_for("document.querySelector('#attacks')?.hidden === false")

    # One test, since a browser takes seconds to start.
    def test_a_session(self) -> None:
        self.assertIn("No GPU", self.browser.texts("header .badge")[0])
        self.run_an_attack()
        self.cancel_a_long_attack()
        self.encrypt_and_decrypt()
        self.assertEqual(self.browser.complaints, [])
        self.assertEqual([url for url in self.browser.requests if not url.startswith(self.address)], [])

    def run_an_attack(self) -> None:
        browser = self.browser
        browser.fill("[name=peers]", "<b>six")
        browser.click("#attacks button.primary")
        self.assertIn("<b>six is not", browser.wait_for("document.querySelector('#job .outage').textContent"))

        browser.fill("[name=peers]", "6")
        browser.fill("[name=size]", "2MiB")
        browser.click("#attacks button.primary")
        browser.wait_for(f"{_IS_IDLE} && document.querySelectorAll('.chart img').length === 6")
        browser.wait_for(
            "[...document.querySelectorAll('.chart img')].every(chart => chart.naturalWidth > 0)"
        )
        unchecked, checked = browser.texts(".swarm [data-slot=polluted]")
        self.assertNotEqual(unchecked, "0 of 6")
        self.assertEqual(checked, "0 of 6")
        self.assertEqual(browser.texts(".swarm [data-slot=finished]"), ["6 of 6"] * 2)
        self.assertNotEqual(browser.texts(".swarm [data-slot=bans]")[1], "0")
        self.assertLessEqual({"scenario.toml", "summary.csv"}, set(browser.texts("#attacks a[download]")))

        picture = "document.querySelector('.swarm canvas').toDataURL()"
        at_the_end = browser.evaluate(picture)
        browser.fill(".player input", "0")
        self.assertEqual(browser.texts(".swarm [data-slot=polluted]"), ["0 of 6"] * 2)
        self.assertNotEqual(browser.evaluate(picture), at_the_end)

    def cancel_a_long_attack(self) -> None:
        browser = self.browser
        browser.fill("[name=peers]", "100")
        browser.fill("[name=repeat]", "200")
        browser.click("#attacks button.primary")
        browser.wait_for("document.querySelector('.running [role=status]').textContent === 'Simulating'")
        browser.click(".running button")
        browser.wait_for(_IS_IDLE)
        self.assertEqual(self.events("jobs/2/events/1000000")[-1]["state"], "cancelled")

    def encrypt_and_decrypt(self) -> None:
        browser = self.browser
        file = self.folder / "<img src=x>.bin"
        file.write_bytes(random.Random(2).randbytes(100_000))
        browser.click("nav [href='#ciphers']")
        browser.choose_file("#ciphers [type=file]", file)
        browser.click("#ciphers [data-slot=makeKeys]")
        browser.wait_for("document.querySelector('#ciphers textarea').value.length === 64")
        for count, direction in enumerate(("forward", "back"), 1):
            browser.click(f"#ciphers [data-slot={direction}]")
            browser.wait_for(f"document.querySelectorAll('#ciphers .result').length === {count}")
        self.assertEqual(
            browser.texts("#ciphers [data-slot=verdict]")[0], "The result equals the original file."
        )
        self.assertEqual(browser.texts("#ciphers .result a"), [file.name, f"{file.name}.enc"])
        self.assertRegex(browser.texts("#ciphers [data-slot=cpuTime]")[0], r"^[\d.]+ m?s$")
        self.assertEqual(self.get("jobs/5/files/output"), file.read_bytes())
