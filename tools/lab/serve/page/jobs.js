// Starts jobs on the server, and shows their progress and their errors. Every path is relative, and so
// carries the token.

import { View } from "./view.js";

const pollMilliseconds = 100;
const bar = new View(document.getElementById("job"));

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("the workbench does not answer; start freshet-lab serve again, and open its new address");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

export async function readEvents(path, options) {
  const text = await (await request(path, options)).text();
  return text.trim().split("\n").map((line) => JSON.parse(line));
}

// Makes an event handler, whose failure is shown until the next one runs.
export const reportProblems = (work) => async (event) => {
  event?.preventDefault();
  bar.setVisible({ problem: false });
  try {
    await work();
  } catch (error) {
    bar.setText({ problem: error.message });
    bar.setVisible({ problem: true });
  }
};

function setRunning(isRunning) {
  bar.setVisible({ running: isRunning });
  for (const button of document.querySelectorAll("[data-starts-job]")) button.disabled = isRunning;
}

// True if the job was done, and false if it was cancelled. Throws if it failed.
export async function followJob(id, onEvent) {
  bar.slots.cancel.onclick = reportProblems(() => request(`jobs/${id}/cancel`, { method: "POST" }));
  setRunning(true);
  try {
    for (let seen = 0; ; await new Promise((wake) => setTimeout(wake, pollMilliseconds))) {
      const events = await readEvents(`jobs/${id}/events/${seen}`);
      const { state, message, share_done: shareDone } = events.pop();
      seen += events.length;
      for (const event of events) onEvent(event.event === "file" ? { ...event, path: `jobs/${id}/files/${event.name}` } : event);
      if (state === "failed") throw new Error(message);
      if (state !== "running") return state === "done";
      bar.setText({ step: message });
      bar.setBar("bar", shareDone);
    }
  } finally {
    setRunning(false);
  }
}

export async function runJob(kind, settings, { file = "", onStart = () => {}, onEvent }) {
  bar.setText({ step: "Starting" });
  bar.setBar("bar", 0);
  bar.slots.cancel.onclick = null;
  setRunning(true);
  try {
    const [{ job }] = await readEvents(`start/${kind}`, { method: "POST", body: new Blob([JSON.stringify(settings), "\n", file]) });
    onStart();
    return await followJob(job, onEvent);
  } finally {
    setRunning(false);
  }
}
