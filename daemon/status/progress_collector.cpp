#include "daemon/status/progress_collector.hpp"

#include <utility>

namespace freshet::status {
namespace {

constexpr Duration kInterval = std::chrono::milliseconds(500);
// A swarm has many more nodes that are far from the seed, and each is reported by all its neighbours.
constexpr Duration kDistantInterval = std::chrono::seconds(10);
// A probe is a handshake, which takes some milliseconds of a core. A node makes one this often at most.
constexpr Duration kTimePerProbe = std::chrono::milliseconds(60);
// A neighbour that has only just joined may not have said yet what it holds.
constexpr Duration kTimeToAnnounce = std::chrono::seconds(2);

}  // namespace

ProgressCollector::ProgressCollector(net::Host& host, peers::PeerManager& neighbours,
                                     std::optional<Watch> watch, BlocksOf blocks_of)
    : host_(host),
      neighbours_(neighbours),
      is_watching_(watch.has_value()),
      whole_blocks_(watch ? watch->whole_blocks : 0),
      blocks_of_(std::move(blocks_of)),
      table_(watch ? std::move(watch->receivers) : ProgressTable::Entries{}),
      relay_(host, neighbours, is_watching_,
             [this] {
               reported_.clear();
               timer_->wake_by(host_.now() + kInterval);
             }),
      timer_(host.make_timer([this] { tick(); })) {
  if (!table_.entries().empty()) timer_->wake_soon();
}

void ProgressCollector::on_joined(PeerId peer) {
  joined_[peer] = host_.now();
  relay_.on_joined(peer);
  if (relay_.has_route()) timer_->wake_soon();
}

void ProgressCollector::on_left(PeerId peer, const net::PeerInfo& info) {
  if (blocks_of_(peer)) note(peer, info);
  joined_.erase(peer);
  reported_.erase(peer);
  relay_.on_left(peer);
}

void ProgressCollector::on_report(PeerId from, protocol::ProgressReport report) {
  report = relay_.on_report(from, std::move(report));
  if (report.empty()) return;
  std::set<NodeId> known_better{host_.name().node};
  for (const PeerId peer : neighbours_.peers())
    known_better.insert(neighbours_.connection(peer)->info().name.node);
  const NodeId& source = neighbours_.connection(from)->info().name.node;
  for (const protocol::Progress& other : report) {
    if (known_better.contains(other.node) || neighbours_.is_banned(other.node)) continue;
    table_.hear(host_.now(), source, other);
    if (other.multicast_loss) table_.hear_of_multicast(host_.now(), other.node, *other.multicast_loss);
  }
}

// A seed hears from its own neighbours anyway.
void ProgressCollector::note_own_multicast(std::uint64_t blocks, double loss) {
  if (!relay_.has_route() || relay_.is_beside_watcher() ||
      multicast_noted_ > host_.now() - kMulticastInterval)
    return;
  multicast_noted_ = host_.now();
  relay_.send({.node = host_.name().node, .blocks = blocks, .multicast_loss = loss});
}

void ProgressCollector::note(PeerId peer, const net::PeerInfo& info) {
  const Held held = blocks_of_(peer).value_or(Held{});
  const protocol::Progress progress{info.name.node, info.address(), held.blocks, info.host};
  const bool may_hold_more = progress.blocks == 0 && host_.now() - joined_[peer] < kTimeToAnnounce;
  if (is_watching_ && !(may_hold_more && table_.entries().contains(progress.node)))
    table_.observe(host_.now(), progress);
  if (may_hold_more || is_watching_) return;
  if (const auto told = reported_.find(peer); told != reported_.end()) {
    const bool is_due =
        held.is_whole || relay_.is_beside_watcher() || host_.now() - told->second.time >= kDistantInterval;
    if (!is_due || told->second.blocks == progress.blocks) return;
  }
  reported_[peer] = {progress.blocks, host_.now()};
  relay_.send(progress);
}

// One that has come back is kept as a neighbour, to learn how much it holds now.
void ProgressCollector::probe(const NodeId& node) {
  const ProgressTable::Entry& entry = table_.entries().at(node);
  if (!entry.address.is_shareable() || !host_.may_dial(entry.address)) return;
  neighbours_.probe(entry.address, entry.has_left,
                    [this, node, started = host_.now()](const std::optional<NodeId>& found,
                                                        const net::DialFailure& failure) {
                      using Result = ProgressTable::ProbeResult;
                      const bool is_refused = !found && failure.cause == net::DialFailure::Cause::kNotServed;
                      table_.on_probed(host_.now(), started, node,
                                       found == node ? Result::kServes
                                       : is_refused  ? Result::kDoesNotServe
                                                     : Result::kNoAnswer);
                    });
}

void ProgressCollector::tick() {
  const std::vector<PeerId> peers = neighbours_.peers();
  for (const PeerId peer : peers) note(peer, neighbours_.connection(peer)->info());
  Instant& paid_until = host_.limits().probes_paid_until;
  paid_until = std::max(paid_until, host_.now() - kInterval);
  for (const NodeId& node :
       table_.take_due_probes(host_.now(), whole_blocks_, (host_.now() - paid_until) / kTimePerProbe)) {
    paid_until += kTimePerProbe;
    probe(node);
  }
  if ((relay_.has_route() && !peers.empty()) || !table_.entries().empty())
    timer_->wake_by(host_.now() + kInterval);
}

}  // namespace freshet::status
