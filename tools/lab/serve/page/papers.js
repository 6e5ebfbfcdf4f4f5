// The tab that repeats each paper's headline comparison, beside the published figures.

import { element, threeDigits } from "./elements.js";
import { reportProblems, runJob } from "./jobs.js";
import { View } from "./view.js";

const figure = (value) => (value === undefined ? "–" : threeDigits(value));

function comparisonRow(published, here, hasGpu) {
  const ratio = here.cpu && here.gpu ? here.gpu / here.cpu : undefined;
  const cells = [published.cpu, published.gpu, published.ratio, here.cpu, here.gpu, ratio].map(figure);
  if (!hasGpu) cells[4] = "no GPU";
  return element(
    "tr",
    {},
    element("td", {}, `${published.work} `, element("span", { className: "muted" }, published.unit)),
    ...cells.map((text) => element("td", { className: "number" }, text)),
  );
}

function paperCard({ paper, title, claim, hardware, difference }, comparisons, hasGpu) {
  const view = View.fromTemplate("paper");
  view.root.dataset.paper = paper;
  view.setText({ title, claim, method: `${hardware} ${difference}` });
  let measured = {};
  const show = () => view.slots.rows.replaceChildren(...comparisons.map((each) => comparisonRow(each, measured[each.work] ?? {}, hasGpu)));
  const onStart = () => {
    measured = {};
    show();
  };
  const onEvent = ({ work, backend, value }) => {
    (measured[work] ??= {})[backend] = value;
    show();
  };
  view.slots.run.onclick = reportProblems(() => runJob("paper", { paper }, { onStart, onEvent }));
  show();
  return view.root;
}

export function setUpPapers(about, events) {
  for (const paper of events.filter(({ event }) => event === "paper")) {
    const comparisons = events.filter((each) => each.event === "comparison" && each.paper === paper.paper);
    document.getElementById("papers").append(paperCard(paper, comparisons, Boolean(about.gpu)));
  }
}
