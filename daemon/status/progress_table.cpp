#include "daemon/status/progress_table.hpp"

#include <utility>

namespace freshet::status {
namespace {

// Hearsay lags, so for this long it may not undo what has been seen or heard.
constexpr Duration kLag = std::chrono::seconds(3);

// A neighbour is observed more often than this, and so is never probed.
constexpr Duration kFirstProbeDelay = std::chrono::seconds(1);
constexpr Duration kMaxBackoffIfAnswered = std::chrono::minutes(1);
constexpr Duration kMaxBackoffIfSilent = std::chrono::minutes(10);

}  // namespace

ProgressTable::ProgressTable(Entries entries) : entries_(std::move(entries)) {
  for (const auto& [node, entry] : entries_) {
    if (entry.source) ++introduced_[*entry.source];
  }
}

void ProgressTable::update(Instant now, const protocol::Progress& progress,
                           const std::optional<NodeId>& source) {
  const auto [place, is_new] = entries_.try_emplace(progress.node);
  Entry& entry = place->second;
  if (is_new || entry.has_left || entry.blocks != progress.blocks || entry.address != progress.address)
    ++revision_;
  entry = {progress.address,
           progress.blocks,
           now,
           source,
           false,
           now + kFirstProbeDelay,
           {},
           progress.host,
           entry.multicast_loss,
           entry.multicast_heard};
}

void ProgressTable::observe(Instant now, const protocol::Progress& neighbour) {
  if (entries_.size() >= kMaxEntries && !entries_.contains(neighbour.node))
    entries_.erase(
        std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.heard; }));
  update(now, neighbour, std::nullopt);
}

void ProgressTable::hear(Instant now, const NodeId& source, const protocol::Progress& other) {
  if (const auto known = entries_.find(other.node); known != entries_.end()) {
    const Entry& entry = known->second;
    if (other.blocks > entry.blocks || now - entry.heard > kLag) update(now, other, source);
    return;
  }
  if (entries_.size() >= kMaxEntries || introduced_[source] >= kMaxFromOneSource) return;
  ++introduced_[source];
  update(now, other, source);
}

void ProgressTable::hear_of_multicast(Instant now, const NodeId& node, double loss) {
  const auto known = entries_.find(node);
  if (known == entries_.end()) return;
  known->second.multicast_loss = loss;
  known->second.multicast_heard = now;
}

void ProgressTable::forget(const NodeId& node) {
  introduced_.erase(node);
  revision_ += std::erase_if(
      entries_, [&](const auto& entry) { return entry.first == node || entry.second.source == node; });
}

std::vector<NodeId> ProgressTable::take_due_probes(Instant now, std::uint64_t whole_blocks,
                                                   std::size_t most) {
  std::vector<NodeId> due;
  for (const auto& [node, entry] : entries_) {
    if (entry.next_probe <= now && (entry.has_left || entry.blocks >= whole_blocks)) due.push_back(node);
  }
  std::ranges::stable_sort(due, {}, [this](const NodeId& node) { return entries_.at(node).next_probe; });
  due.resize(std::min(due.size(), most));
  for (const NodeId& node : due) entries_.at(node).next_probe = now + kMaxBackoffIfSilent;
  return due;
}

void ProgressTable::on_probed(Instant now, Instant started, const NodeId& node, ProbeResult result) {
  const auto found = entries_.find(node);
  if (found == entries_.end() || found->second.heard > started) return;
  Entry& entry = found->second;
  if (result == ProbeResult::kServes) entry.heard = now;
  if (result == ProbeResult::kDoesNotServe && !std::exchange(entry.has_left, true)) {
    entry.blocks = 0;
    ++revision_;
  }
  entry.probe_backoff =
      std::clamp(2 * entry.probe_backoff, kFirstProbeDelay,
                 result == ProbeResult::kServes ? kMaxBackoffIfAnswered : kMaxBackoffIfSilent);
  entry.next_probe = now + entry.probe_backoff;
}

}  // namespace freshet::status
