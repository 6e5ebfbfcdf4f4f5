// The daemon's status, and rates worked out from it.

const PATIENCE_MS = 5000;

// Resolves to the node and its shares, each with its details. Rejects with the cause in words.
export async function fetchStatus() {
  let response, text;
  try {
    response = await fetch("status", { signal: AbortSignal.timeout(PATIENCE_MS) });
    text = await response.text();
  } catch {
    throw new Error("it has stopped, or cannot be reached");
  }
  if (response.status === 503) throw new Error("it is too busy to answer");
  if (!response.ok) throw new Error(`the answer was HTTP ${response.status}`);
  return gather(text.split("\n").filter(Boolean).map((line) => JSON.parse(line)));
}

function gather([node, ...events]) {
  const shares = new Map();
  for (const event of events) {
    const details = shares.get(event.share)?.details;
    if (event.event === "status") shares.set(event.share, { ...event, details: { peer: [], receiver: [], ban: [], map: [] } });
    else details?.[event.event]?.push(event);
  }
  return { node, shares: [...shares.values()] };
}

// How fast a number has risen lately.
export class Pace {
  static WINDOW_SECONDS = 10;
  #samples = [];

  // Returns the rise per second, or undefined until there are two samples.
  measure(seconds, value) {
    const isUsable = (old) => old.seconds < seconds && old.seconds >= seconds - Pace.WINDOW_SECONDS && old.value <= value;
    this.#samples = [...this.#samples.filter(isUsable), { seconds, value }];
    const [first] = this.#samples;
    return this.#samples.length > 1 ? (value - first.value) / (seconds - first.seconds) : undefined;
  }
}
