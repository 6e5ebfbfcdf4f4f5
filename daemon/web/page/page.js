// Polls the daemon, and shows the node and the list of shares.

import { Sparkline } from "./charts.js";
import { count, duration, moment, percent, phrases, plural, rate, shortId, size } from "./format.js";
import { nameOf, ShareCard } from "./share.js";
import { fetchStatus, Pace } from "./status.js";
import { List, View } from "./view.js";

const POLL_MS = 1000;
const OPEN_CARDS = 6;
const FILTER_FROM_SHARES = 8;
const LISTED_BANS = 50;

const page = new View(document.body);
const cards = new List(page.slots.shares, (share) => share.share, () => new ShareCard());
const bans = new List(page.slots.bans, (ban) => `${ban.share} ${ban.peer}`, () => View.fromTemplate("ban"));
const services = new List(page.slots.work, (name) => name, () => View.fromTemplate("service"));
const downHistory = new Sparkline(page.slots.downHistory);
const upHistory = new Sparkline(page.slots.upHistory);
const cpuPace = new Pace();
let latest; // The last status that came, and when.

const sum = (shares, key) => shares.reduce((total, share) => total + share[key], 0);
const across = (bytes) => bytes > 0 && `${size(bytes)} across zones`;

// What is under way comes first, then what has failed, then what is at rest.
function urgency(share) {
  if (share.state === "failed") return 1;
  if (share.state === "paused") return 2;
  return share.state === "seeding" && share.receivers_whole === share.receivers ? 3 : 0;
}

function showHub(node) {
  const isInUse = "hub_store_bytes" in node;
  page.setVisible({ hub: isInUse });
  if (!isInUse) return;
  page.setText({
    hubOrigin: size(node.hub_bytes_from_origin),
    hubPeers: phrases(size(node.hub_bytes_from_peers), plural(node.fleet_peers, "peer")),
    hubServed: node.hub_mirror ? `${size(node.hub_bytes_served)} at ${node.hub_mirror}` : "the mirror is off",
    hubStore: `${size(node.hub_store_bytes)} of ${size(node.hub_store_limit_bytes)}`,
  });
}

function showNode(node) {
  showHub(node);
  const cores = cpuPace.measure(node.uptime_seconds, node.cpu_seconds);
  page.setText({
    identity: phrases(node.listen, node.zone && `zone ${node.zone}`, `node ${shortId(node.node)}`, `up ${duration(node.uptime_seconds)}`),
    down: rate(node.down_rate),
    up: rate(node.up_rate),
    received: phrases(`${size(node.bytes_received)} in all`, across(node.bytes_received_across_zones)),
    sent: phrases(`${size(node.bytes_sent)} in all`, across(node.bytes_sent_across_zones)),
    backend: node.backend,
    cpu: cores === undefined ? "–" : `${percent(cores)} of a core`,
    memory: size(node.resident_bytes),
    discovery: node.discovery,
    version: node.version,
  });
  downHistory.draw();
  upHistory.draw();
}

function showWork(node) {
  const names = Object.keys(node).filter((key) => key.endsWith("_gpu")).map((key) => key.slice(0, -"_gpu".length));
  const most = Math.max(1, ...names.map((name) => node[`${name}_cpu`] + node[`${name}_gpu`]));
  services.show(names, (view, name) => {
    const [cpu, gpu] = [node[`${name}_cpu`], node[`${name}_gpu`]];
    view.setText({ name: name.replaceAll("_", " "), cpu: cpu > 0 ? count(cpu) : "–", gpu: gpu > 0 ? count(gpu) : "–" });
    view.setBar("cpuBar", cpu / most);
    view.setBar("gpuBar", gpu / most);
  });
}

function showBans(shares) {
  const all = shares.flatMap((share) => share.details.ban.map((ban) => ({ ...ban, name: nameOf(share) })));
  const listed = all.sort((a, b) => b.unix_seconds - a.unix_seconds).slice(0, LISTED_BANS);
  bans.show(listed, (view, ban) =>
    view.setText({
      address: ban.address,
      node: shortId(ban.peer),
      reason: `It ${ban.reason}.`,
      share: ban.name,
      time: moment(new Date(1000 * ban.unix_seconds)),
    }),
  );
  const total = sum(shares, "bans");
  const rejected = sum(shares, "packets_rejected");
  const unlisted = total > listed.length ? `And ${count(total - listed.length)} more.` : "";
  page.slots.rejected.classList.toggle("bad", rejected > 0);
  page.setText({
    rejected: count(rejected),
    banCount: total > 0 ? plural(total, "ban") : "no bans",
    bansNote: total > 0 ? unlisted : "None. A peer is banned when a packet of its own fails the check.",
  });
}

function showShares(shares, seconds) {
  const wanted = page.slots.filter.value.trim().toLowerCase();
  const matches = (share) => [share.name, share.path, share.id, share.state].some((text) => text.toLowerCase().includes(wanted));
  const visible = [];
  cards.show([...shares].sort((a, b) => urgency(a) - urgency(b) || a.share - b.share), (card, share) => {
    const isVisible = matches(share);
    card.update(share, seconds, { isVisible, isOpenByDefault: isVisible && visible.length < OPEN_CARDS });
    if (isVisible) visible.push(card);
  });
  for (const card of visible) card.drawDetails();

  const states = new Map();
  for (const { state } of shares) states.set(state, (states.get(state) ?? 0) + 1);
  page.setText({
    shareCount: count(shares.length),
    states: phrases(...[...states].map(([state, number]) => `${count(number)}\u00a0${state}`)) || "none yet",
  });
  page.setVisible({
    filter: shares.length >= FILTER_FROM_SHARES || wanted !== "",
    noShares: shares.length === 0,
    noMatch: shares.length > 0 && visible.length === 0,
  });
}

function showLatest() {
  if (!latest) return;
  page.setVisible({ main: true });
  showNode(latest.node);
  showWork(latest.node);
  showBans(latest.shares);
  showShares(latest.shares, latest.node.uptime_seconds);
}

function showLink(failure) {
  const link = failure ? "offline" : "live";
  const age = latest ? ` These figures are from ${moment(latest.time)}.` : "";
  document.body.dataset.link = link;
  document.title = phrases(failure && "Offline", "Freshet", location.host);
  page.setText({ link, outage: failure ? `No word from the daemon: ${failure.message}.${age} Trying again.` : "" });
  page.setVisible({ outage: Boolean(failure) });
}

async function poll() {
  try {
    latest = { ...(await fetchStatus()), time: new Date() };
    downHistory.add(latest.node.down_rate);
    upHistory.add(latest.node.up_rate);
    showLatest();
    showLink(null);
  } catch (failure) {
    showLink(failure);
  }
  setTimeout(poll, POLL_MS);
}

page.slots.filter.addEventListener("input", showLatest);
window.addEventListener("resize", showLatest);
window.matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showLatest);
poll();
