#include "daemon/node/census.hpp"

#include <utility>

namespace freshet::node {
namespace {

constexpr Duration kInterval = std::chrono::milliseconds(500);

}  // namespace

Census::Census(Host& host, const Neighbourhood& neighbours, bool is_watching, BlocksOf blocks_of)
    : host_(host),
      neighbours_(neighbours),
      is_watching_(is_watching),
      blocks_of_(std::move(blocks_of)),
      timer_(host.make_alarm([this] { tick(); })) {}

void Census::on_joined(PeerId peer) {
  if (!is_watching_) return;
  neighbours_.send(peer, net::WatchRequest{});
  timer_->wake_soon();
}

void Census::on_left(PeerId peer, const net::PeerInfo& info) {
  if (blocks_of_(peer)) note(peer, info);
  watchers_.erase(peer);
  reported_.erase(peer);
  reports_paid_until_.erase(peer);
}

void Census::on_watch(PeerId watcher) {
  if (!watchers_.insert(watcher).second) return;
  reported_.clear();
  timer_->wake_by(host_.now() + kInterval);
}

void Census::on_report(PeerId from, const net::ProgressReport& report) {
  if (!is_watching_) return;
  // Two may come close together, but a steady flood is ignored.
  Instant& paid_until = reports_paid_until_[from];
  if (paid_until > host_.now() + 4 * kInterval) return;
  paid_until = std::max(paid_until, host_.now()) + kInterval / 2;

  std::set<NodeId> known_better{host_.name().node};
  for (const PeerId peer : neighbours_.peers())
    known_better.insert(neighbours_.connection(peer)->info().name.node);
  const NodeId& source = neighbours_.connection(from)->info().name.node;
  for (const net::Progress& other : report) {
    if (!known_better.contains(other.node) && !neighbours_.is_banned(other.node))
      roster_.hear(host_.now(), source, other);
  }
}

void Census::note(PeerId peer, const net::PeerInfo& info) {
  const net::Progress progress{info.name.node, info.address(), blocks_of_(peer).value_or(0)};
  if (is_watching_) roster_.observe(host_.now(), progress);
  const auto told = reported_.find(peer);
  const bool is_news = told == reported_.end() || told->second != progress.blocks;
  if (!is_news || watchers_.empty() || news_.size() >= net::kMaxListedPeers) return;
  reported_[peer] = progress.blocks;
  news_[progress.node] = progress;
}

void Census::tick() {
  const std::vector<PeerId> peers = neighbours_.peers();
  for (const PeerId peer : peers) note(peer, neighbours_.connection(peer)->info());
  net::ProgressReport report;
  for (const auto& [node, progress] : std::exchange(news_, {})) report.push_back(progress);
  if (!report.empty()) {
    for (const PeerId watcher : watchers_) neighbours_.send(watcher, report);
  }
  if (!watchers_.empty() || (is_watching_ && !peers.empty())) timer_->wake_by(host_.now() + kInterval);
}

}  // namespace freshet::node
