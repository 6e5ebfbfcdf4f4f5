// One share's card.

import { countWhole, drawMap } from "./charts.js";
import { count, duration, percent, phrases, plural, printable, rate, shortId, size } from "./format.js";
import { Pace } from "./status.js";
import { List, View } from "./view.js";

const SILENT_AFTER_SECONDS = 15;
const LABELLED_RECEIVERS = 48; // A wall screen cannot be scrolled, so more are bars alone.

const collator = new Intl.Collator("en", { numeric: true });
// Rows keep their places while their figures change.
const labelOf = (peer) => peer.host || peer.address || shortId(peer.peer);
const byLabel = (peers) =>
  [...peers].sort((a, b) => collator.compare(labelOf(a), labelOf(b)) || collator.compare(a.address, b.address));
const keyOfPeer = (peer) => peer.peer + peer.address;

const fractionOf = (bytes, share) => (share.total_bytes > 0 ? Math.min(1, bytes / share.total_bytes) : 0);
const timeLeft = (bytes, pace) => pace > 0 && bytes > 0 && `${duration(bytes / pace)} left`;

// "release 3: 12, release 2: 1", the latest first.
function describeReleases(receivers) {
  const counts = new Map();
  for (const { release } of receivers) counts.set(release, (counts.get(release) ?? 0) + 1);
  const describe = ([release, hosts]) => `${count(hosts)} ${release > 0 ? `at release ${release}` : "with none"}`;
  return [...counts].sort(([a], [b]) => b - a).map(describe).join(", ");
}

function describeChannel(share) {
  if (share.release === 0) return `channel ${share.channel}, with no release yet`;
  const isBehind = share.current_release > 0 && share.current_release !== share.release;
  return `release ${share.release} of ${share.channel}${isBehind ? `, to replace release ${share.current_release}` : ""}`;
}

export const nameOf = (share) => share.name || share.path || `share ${share.share}`;

export class ShareCard extends View {
  #ownPace = new Pace();
  #slowestPace = new Pace();
  #receivers = new List(this.slots.receivers, keyOfPeer, () => View.fromTemplate("receiver"));
  #peers = new List(this.slots.peers, keyOfPeer, () => View.fromTemplate("peer"));
  #wasToggledByHand = false;
  #share;

  constructor() {
    super(View.fromTemplate("share").root);
    this.slots.summary.addEventListener("click", () => (this.#wasToggledByHand = true));
    this.root.addEventListener("toggle", () => this.drawDetails());
  }

  update(share, seconds, { isOpenByDefault, isVisible }) {
    this.#share = share;
    this.root.hidden = !isVisible;
    this.root.dataset.state = share.state;
    if (!this.#wasToggledByHand) this.root.open = isOpenByDefault;

    const isWhole = share.state === "seeding";
    const fraction = isWhole ? 1 : fractionOf(share.bytes, share);
    const hasReceivers = isWhole && share.receivers > 0;
    this.slots.name.title = printable(nameOf(share));
    this.setBar("bar", fraction);
    this.setText({
      name: nameOf(share),
      state: share.state,
      headline: hasReceivers ? `${count(share.receivers_whole)} of ${count(share.receivers)} have it` : percent(fraction),
      problem: share.problem,
      progress: phrases(
        share.channel && describeChannel(share),
        ...(isWhole ? this.#describeWhole(share, seconds) : this.#describePartial(share, seconds)),
        share.up_rate > 0 && `sending ${rate(share.up_rate)}`,
        share.peers > 0 ? plural(share.peers, "peer") : "no peers",
      ),
    });
  }

  #describeWhole(share, seconds) {
    const slowest = share.details.receiver.find((receiver) => receiver.slowest);
    const left = slowest && timeLeft(share.total_bytes - slowest.bytes, this.#slowestPace.measure(seconds, slowest.bytes));
    return [
      size(share.total_bytes),
      share.origin ? "published here" : share.bytes_received > 0 && `fetched in ${duration(share.seconds)}`,
      left && `the slowest has ${left}`,
    ];
  }

  #describePartial(share, seconds) {
    if (share.total_bytes === 0) return ["size not known yet"];
    const pace = this.#ownPace.measure(seconds, share.bytes) ?? share.down_rate;
    const isLocal = share.state === "hashing" || share.state === "checking";
    const isFetching = share.state === "fetching";
    return [
      `${size(share.bytes)} of ${size(share.total_bytes)}`,
      isLocal && pace > 0 && rate(pace),
      isFetching && `receiving ${rate(share.down_rate)}`,
      (isLocal || isFetching) && timeLeft(share.total_bytes - share.bytes, pace),
    ];
  }

  // Only open cards are drawn, so that hundreds of shares cost little.
  drawDetails() {
    if (!this.root.open || this.root.hidden) return;
    const share = this.#share;
    const { map, receiver, peer } = share.details;
    const hasMap = map.length > 0 && map[0].cells !== "";
    this.setVisible({
      mapSection: hasMap,
      receiverSection: share.origin && (share.state === "seeding" || receiver.length > 0),
      peerSection: peer.length > 0,
    });
    if (hasMap) this.#drawMap(map[0]);
    this.#drawReceivers(share);
    this.#drawPeers(share);
    this.setText({
      path: share.path,
      id: shortId(share.id),
      packets: `Packets: ${phrases(
        `${count(share.packets_sent)} sent`,
        share.packets_received > 0 && `${count(share.packets_received)} received`,
        share.packets_coded > 0 && `${count(share.packets_coded)} coded`,
        share.packets_useless > 0 && `${count(share.packets_useless)} useless`,
      )}`,
      rejected: share.packets_rejected > 0 ? `· ${count(share.packets_rejected)} rejected` : "",
    });
  }

  #drawMap(map) {
    const cells = map.cells.match(/../g).map((hex) => parseInt(hex, 16));
    const whole = countWhole(cells);
    const note =
      map.generations_per_cell > 1
        ? phrases(count(map.generations), `${count(map.generations_per_cell)} to a cell`)
        : `${count(whole)} of ${count(map.generations)} whole`;
    this.setText({ mapNote: note });
    drawMap(this.slots.map, cells);
    this.slots.map.setAttribute("aria-label", `${whole} of ${cells.length} cells are whole`);
  }

  #drawReceivers(share) {
    const receivers = share.details.receiver;
    const slowest = receivers.find((receiver) => receiver.slowest);
    const note = phrases(
      receivers.length === 0 && "none yet: give the link to another machine",
      share.channel && describeReleases(receivers),
      slowest && `the slowest is ${labelOf(slowest)}, at ${percent(fractionOf(slowest.bytes, share))}`,
      receivers.length < share.receivers && `${count(share.receivers - receivers.length)} more are not listed`,
    );
    this.setText({ receiverNote: note });
    this.slots.receivers.classList.toggle("crowd", receivers.length > LABELLED_RECEIVERS);
    this.#receivers.show(byLabel(receivers), (view, receiver) => {
      const fraction = receiver.whole ? 1 : fractionOf(receiver.bytes, share);
      const isSilent = !receiver.whole && receiver.seconds_since_heard > SILENT_AFTER_SECONDS;
      view.root.classList.toggle("whole", receiver.whole);
      view.root.classList.toggle("slowest", receiver.slowest);
      view.root.classList.toggle("silent", isSilent);
      const release = receiver.release > 0 && `release ${receiver.release}`;
      const multicast = "multicast_loss" in receiver && `multicast, losing ${(100 * receiver.multicast_loss).toFixed(1)}%`;
      const facts = [receiver.host, receiver.address, `node ${shortId(receiver.peer)}`, release, percent(fraction)];
      view.root.title = printable(phrases(...facts, multicast, receiver.problem));
      view.setBar("bar", fraction);
      view.setText({
        address: labelOf(receiver),
        held: receiver.left ? "left" : isSilent ? "silent" : phrases(release, !(release && receiver.whole) && percent(fraction)),
      });
    });
  }

  #drawPeers(share) {
    const rateOrDash = (value) => (value > 0 ? rate(value) : "–");
    this.#peers.show(byLabel(share.details.peer), (view, peer) => {
      const fraction = fractionOf(peer.bytes, share);
      view.root.classList.toggle("whole", fraction === 1);
      view.setBar("bar", fraction);
      view.setText({
        address: peer.address,
        node: shortId(peer.peer),
        zone: peer.zone,
        held: percent(fraction),
        down: rateOrDash(peer.down_rate),
        up: rateOrDash(peer.up_rate),
      });
    });
  }
}
