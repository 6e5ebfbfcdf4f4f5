#include "daemon/status/report_relay.hpp"

#include <utility>

#include "daemon/status/progress_table.hpp"

namespace freshet::status {
namespace {

constexpr std::uint32_t kNoRoute = protocol::WatchRequest::kNoRoute;
// A node sends at once after a quiet spell, and otherwise this often.
constexpr Duration kFlushInterval = std::chrono::milliseconds(250);
constexpr int kReportsAtOnce = 8;

}  // namespace

ReportRelay::ReportRelay(net::Host& host, peers::PeerManager& neighbours, bool is_watcher,
                         std::function<void()> on_new_route)
    : host_(host),
      neighbours_(neighbours),
      on_new_route_(std::move(on_new_route)),
      hops_(is_watcher ? 0 : kNoRoute),
      timer_(host.make_timer([this] { flush(); })) {}

void ReportRelay::on_joined(PeerId peer) {
  known_[peer].told = hops_;
  if (has_route()) neighbours_.send(peer, protocol::WatchRequest{hops_});
}

void ReportRelay::on_left(PeerId peer) {
  known_.erase(peer);
  choose_route();
}

void ReportRelay::on_watch(PeerId peer, protocol::WatchRequest request) {
  known_[peer].hops = std::min(request.hops, kNoRoute);
  choose_route();
  if (request.hops == 0 && next_hop_ && next_hop_ != peer) on_new_route_();  // A second watcher.
}

// When the watcher has gone, the counts rise until they reach kNoRoute.
void ReportRelay::choose_route() {
  if (hops_ == 0) return;
  const auto nearest = std::ranges::min_element(known_, {}, [this](const auto& entry) {
    return std::pair(entry.second.hops, entry.first != next_hop_);
  });
  const std::uint32_t hops =
      nearest == known_.end() ? kNoRoute : std::min(nearest->second.hops + 1, kNoRoute);
  const std::optional<PeerId> next = hops < kNoRoute ? std::optional(nearest->first) : std::nullopt;
  if (hops == hops_ && next == next_hop_) return;
  hops_ = hops;
  next_hop_ = next;
  flush_soon();
  if (next) on_new_route_();
}

protocol::ProgressReport ReportRelay::on_report(PeerId from, protocol::ProgressReport report) {
  std::optional<Instant>& paid_until = known_[from].reports_paid_until;
  if (paid_until > host_.now() + kReportsAtOnce * kFlushInterval) return {};
  paid_until = std::max(paid_until.value_or(Instant{}), host_.now()) + kFlushInterval / 2;
  const net::PeerInfo& sender = neighbours_.connection(from)->info();
  for (protocol::Progress& progress : report) {
    // As in a list of peers, a loopback address means something only on the same machine.
    if (progress.address.is_loopback() && !sender.listener.is_loopback()) progress.address.port = 0;
    if (progress.node != sender.name.node) continue;
    progress.address = sender.address();  // A node does not know where others see it.
    progress.host = sender.host;
  }
  if (hops_ == 0) return report;
  for (protocol::Progress& progress : report) send(std::move(progress));
  return {};
}

void ReportRelay::send(protocol::Progress progress) {
  if (!next_hop_ || (waiting_.size() >= ProgressTable::kMaxEntries && !waiting_.contains(progress.node)))
    return;
  const NodeId node = progress.node;
  protocol::Progress& waiting = waiting_[node];
  const std::optional<double> loss =
      progress.multicast_loss ? progress.multicast_loss : waiting.multicast_loss;
  if (progress.blocks >= waiting.blocks) waiting = std::move(progress);  // Some neighbours see it late.
  waiting.multicast_loss = loss;
  flush_soon();
}

bool ReportRelay::needs(PeerId peer) const {
  const auto found = known_.find(peer);
  if (!has_route() || found == known_.end()) return false;
  const Neighbour& neighbour = found->second;
  return hops_ == 0 || neighbour.hops == 0 || peer == next_hop_ ||
         (neighbour.reports_paid_until && neighbour.hops > hops_);
}

void ReportRelay::flush_soon() { timer_->wake_by(std::max(host_.now(), next_flush_)); }

void ReportRelay::flush() {
  next_flush_ = host_.now() + kFlushInterval;
  protocol::ProgressReport report;
  while (!waiting_.empty() && report.size() < protocol::kMaxReportedPeers)
    report.push_back(std::move(waiting_.extract(waiting_.begin()).mapped()));
  for (auto& [peer, neighbour] : known_) {
    // The next hop must not take us for a way round.
    const std::uint32_t hops = peer == next_hop_ ? kNoRoute : hops_;
    if (neighbour.hops > 0 && std::exchange(neighbour.told, hops) != hops)
      neighbours_.send(peer, protocol::WatchRequest{hops});
    if (!report.empty() && (peer == next_hop_ || neighbour.hops == 0)) neighbours_.send(peer, report);
  }
  if (!waiting_.empty()) flush_soon();
}

}  // namespace freshet::status
