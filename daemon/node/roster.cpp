#include "daemon/node/roster.hpp"

#include <utility>

namespace freshet::node {
namespace {

// Hearsay lags, so for this long it may not undo what has been seen or heard.
constexpr Duration kLag = std::chrono::seconds(3);

}  // namespace

void Roster::observe(Instant now, const net::Progress& neighbour) {
  if (entries_.size() >= kMaxEntries && !entries_.contains(neighbour.node))
    entries_.erase(
        std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.heard; }));
  entries_[neighbour.node] = {neighbour.address, neighbour.blocks, now};
}

void Roster::hear(Instant now, const NodeId& source, const net::Progress& other) {
  if (const auto known = entries_.find(other.node); known != entries_.end()) {
    Entry& entry = known->second;
    if (other.blocks > entry.blocks || now - entry.heard > kLag)
      entry = {other.address, other.blocks, now, source};
    return;
  }
  const auto is_from_source = [&](const auto& entry) { return entry.second.source == source; };
  if (entries_.size() < kMaxEntries &&
      std::cmp_less(std::ranges::count_if(entries_, is_from_source), kMaxFromOneSource))
    entries_[other.node] = {other.address, other.blocks, now, source};
}

void Roster::forget(const NodeId& node) {
  std::erase_if(entries_,
                [&](const auto& entry) { return entry.first == node || entry.second.source == node; });
}

}  // namespace freshet::node
