// One run of a swarm, drawn at any moment of its time. Host 0 is the seed, and the fetchers and then the
// attackers follow. Hosts keep their places, so that two runs can be compared.

import { View } from "./view.js";

const goldenAngle = Math.PI * (3 - Math.sqrt(5));
const numbers = (text) => text.split(" ").map(Number);
const words = (text) => (text ? text.split(" ") : []);
const hostsOf = (pair) => pair.split("-").map(Number);

export class SwarmGraph {
  #frames = [];

  constructor({ defence, variant, fetchers, attackers }) {
    Object.assign(this, { fetchers, attackers, view: View.fromTemplate("swarm") });
    this.view.setText({ defence: `Defence: ${defence}`, variant });
  }

  get seconds() {
    return this.#frames.at(-1)?.seconds ?? 0;
  }

  addFrame(event) {
    this.#frames.push({ ...event, held: numbers(event.held), polluted: numbers(event.polluted) });
  }

  show(seconds) {
    const frames = this.#frames.filter((frame) => frame.seconds <= seconds);
    if (frames.length === 0) return;
    const links = new Set();
    for (const { linked, unlinked } of frames) {
      for (const pair of words(linked)) links.add(pair);
      for (const pair of words(unlinked)) links.delete(pair);
    }
    const bans = frames.flatMap((frame) => words(frame.banned)).map(hostsOf);
    this.#count(frames.at(-1), bans);
    this.#draw(frames.at(-1), [...links].map(hostsOf), bans);
  }

  #isAttacker = (host) => host > this.fetchers;

  #count({ held, polluted }, bans) {
    const dirty = polluted.filter(Boolean).length;
    const complete = held.slice(1, 1 + this.fetchers).filter((percent) => percent === 100).length;
    const honestBans = bans.filter(([, host]) => !this.#isAttacker(host)).length;
    const { view, fetchers } = this;
    view.setText({
      polluted: `${dirty} of ${fetchers}`,
      finished: `${complete} of ${fetchers}`,
      bans: `${bans.length - honestBans}`,
      honestBans: `${honestBans}`,
    });
    view.slots.polluted.classList.toggle("bad", dirty > 0);
    view.slots.honestBans.classList.toggle("bad", honestBans > 0);
    view.slots.canvas.ariaLabel = `The swarm, with ${dirty} of ${fetchers} peers polluted`;
  }

  // Within the unit circle: fetchers spiral out from the seed, and attackers stand round them.
  #place(host) {
    const isOutside = this.#isAttacker(host);
    const radius = isOutside ? 1 : 0.86 * Math.sqrt(host / this.fetchers);
    const angle = isOutside ? (2 * Math.PI * (host - this.fetchers - 1)) / this.attackers - 2.5 : host * goldenAngle;
    return [radius * Math.cos(angle), radius * Math.sin(angle)];
  }

  #draw({ held, polluted }, links, bans) {
    const { canvas } = this.view.slots;
    const { clientWidth: width, clientHeight: height } = canvas;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    const radius = Math.max(2, Math.min(11, height / (5.5 * Math.sqrt(held.length))));
    const places = held.map((_, host) => {
      const [x, y] = this.#place(host);
      return [width / 2 + x * (width / 2 - 1.5 * radius), height / 2 + y * (height / 2 - 1.5 * radius)];
    });

    const lines = (pairs, name, alpha, dashes = []) => {
      pen.beginPath();
      for (const [one, other] of pairs) {
        pen.moveTo(...places[one]);
        pen.lineTo(...places[other]);
      }
      Object.assign(pen, { strokeStyle: colour(name), globalAlpha: alpha, lineWidth: dashes.length ? 1.4 : 1 });
      pen.setLineDash(dashes);
      pen.stroke();
    };
    const mayCarryPollution = (pair) => pair.some((host) => polluted[host] > 0 || this.#isAttacker(host));
    lines(links.filter((pair) => !mayCarryPollution(pair)), "muted", 0.2);
    lines(links.filter(mayCarryPollution), "bad", 0.25);
    lines(bans.filter(([, host]) => this.#isAttacker(host)), "gpu", 0.6, [5, 4]);
    lines(bans.filter(([, host]) => !this.#isAttacker(host)), "filling", 0.8, [5, 4]);
    pen.setLineDash([]);

    places.forEach((place, host) => {
      pen.globalAlpha = held[host] < 0 ? 0.25 : 1;
      if (this.#isAttacker(host)) return drawDiamond(pen, place, 1.2 * radius, colour("text"));
      const tone = colour(host === 0 ? "good" : polluted[host] > 0 ? "bad" : "accent");
      drawPie(pen, place, host === 0 ? 1.3 * radius : radius, Math.max(0, held[host]) / 100, tone, colour("card"));
    });
  }
}

function drawDiamond(pen, [x, y], radius, tone) {
  pen.beginPath();
  for (const [dx, dy] of [[0, -1], [1, 0], [0, 1], [-1, 0]]) pen.lineTo(x + dx * radius, y + dy * radius);
  pen.fillStyle = tone;
  pen.fill();
}

function drawPie(pen, [x, y], radius, share, tone, background) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: background, strokeStyle: tone, lineWidth: 1.5 });
  pen.fill();
  pen.stroke();
  pen.beginPath();
  pen.moveTo(x, y);
  pen.arc(x, y, radius, -Math.PI / 2, 2 * Math.PI * (share - 0.25));
  pen.fillStyle = tone;
  pen.fill();
}
