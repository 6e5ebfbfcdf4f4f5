// The tabs, and what they need to know of the server.

import { setUpAlgorithms } from "./algorithms.js";
import { setUpAttacks } from "./attacks.js";
import { followJob, readEvents, reportProblems } from "./jobs.js";
import { setUpPapers } from "./papers.js";
import { View } from "./view.js";

function showTab() {
  const links = [...document.querySelectorAll("nav a")];
  const chosen = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === chosen ? "page" : null;
    document.querySelector(link.hash).hidden = link !== chosen;
  }
  scrollTo(0, 0);
}

reportProblems(async () => {
  const [about, ...papers] = await readEvents("about");
  const frame = new View(document.getElementById("frame"));
  frame.setText({ gpu: about.gpu || "No GPU: everything runs on the CPU" });
  frame.slots.gpu.classList.toggle("gpu", Boolean(about.gpu));
  setUpAttacks(about);
  setUpAlgorithms(about);
  setUpPapers(about, papers);
  addEventListener("hashchange", showTab);
  showTab();
  // A job from before the page was reloaded can still be cancelled.
  if (about.running) await followJob(about.running, () => {});
})();
