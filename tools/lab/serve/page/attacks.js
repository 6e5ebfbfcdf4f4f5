// The tab that runs a scenario under two defences, and plays both runs back.

import { downloadLink, element } from "./elements.js";
import { SwarmGraph } from "./graph.js";
import { reportProblems, runJob } from "./jobs.js";
import { View } from "./view.js";

const playbackSeconds = 10;
const view = new View(document.getElementById("attacks"));
const { slots } = view;
let graphs = [];
let animation = null;

function showMoment() {
  const seconds = slots.time.valueAsNumber;
  view.setText({ clock: `${seconds.toFixed(2)} s` });
  // The slider rounds, and its end must show the last frame.
  for (const graph of graphs) graph.show(seconds * (1 + 1e-9));
}

function pause() {
  cancelAnimationFrame(animation);
  animation = null;
  view.setText({ play: "Play" });
}

function play() {
  const end = Number(slots.time.max);
  const from = slots.time.valueAsNumber < 0.999 * end ? slots.time.valueAsNumber : 0;
  const started = performance.now();
  const step = () => {
    const seconds = from + (end * (performance.now() - started)) / (1000 * playbackSeconds);
    slots.time.value = seconds;
    showMoment();
    if (seconds < end) animation = requestAnimationFrame(step);
    else pause();
  };
  view.setText({ play: "Pause" });
  step();
}

function clearResults() {
  pause();
  graphs = [];
  for (const slot of ["swarms", "table", "notes", "downloads", "charts"]) slots[slot].replaceChildren();
  view.setVisible({ invitation: false, player: true, summary: false });
}

const handlers = {
  swarm(event) {
    graphs.push(new SwarmGraph(event));
    slots.swarms.append(graphs.at(-1).view.root);
  },
  frame(event) {
    graphs[event.run].addFrame(event);
    slots.time.max = Math.max(...graphs.map((graph) => graph.seconds));
    slots.time.value = slots.time.max;
    requestRedraw();
  },
  row({ cells }) {
    const tag = slots.table.rows.length === 0 ? "th" : "td";
    const cellOf = (text, column) => element(tag, { className: column > 0 ? "number" : "" }, text);
    slots.table.append(element("tr", {}, ...cells.split("\t").map(cellOf)));
    view.setVisible({ summary: true });
  },
  note({ text }) {
    slots.notes.append(element("p", {}, text));
  },
  file({ name, path }) {
    if (!name.endsWith(".svg")) return slots.downloads.append(downloadLink(path, name));
    const link = downloadLink(path, name, element("img", { src: path, alt: name }));
    slots.charts.append(Object.assign(link, { className: "card chart", title: `Download ${name}` }));
  },
};

// Frames come many at a time, and one drawing serves them all.
let isRedrawRequested = false;
function requestRedraw() {
  if (isRedrawRequested) return;
  isRedrawRequested = true;
  queueMicrotask(() => {
    isRedrawRequested = false;
    showMoment();
  });
}

// The fields have the names of the flags of `simulate`, and several values of one make a list.
function readSettings() {
  const fields = new FormData(slots.form);
  const settings = Object.fromEntries([...fields.keys()].map((key) => [key, fields.getAll(key).join(",").trim()]));
  if (!settings.attack) throw new Error("no kind of attack is chosen; choose at least one");
  return { ...settings, collude: String(fields.has("tactics")) };
}

export function setUpAttacks(about) {
  const checkbox = (name) => (value) =>
    element("label", {}, element("input", { type: "checkbox", name, value, checked: value === "bit-flip" }), value);
  slots.kinds.append(...about.attacks.split(" ").map(checkbox("attack")));
  slots.tactics.append(...about.tactics.split(" ").map(checkbox("tactics")));
  slots.profiles.append(...about.profiles.split(" ").map((name) => new Option(name)));
  slots.form.onsubmit = reportProblems(() =>
    runJob("attack", readSettings(), { onStart: clearResults, onEvent: (event) => handlers[event.event](event) }),
  );
  slots.play.onclick = () => (animation === null ? play() : pause());
  slots.time.oninput = () => {
    pause();
    showMoment();
  };
  new ResizeObserver(requestRedraw).observe(slots.swarms);
  matchMedia("(prefers-color-scheme: dark)").onchange = requestRedraw;
}
