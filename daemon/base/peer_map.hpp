#pragma once

#include <algorithm>
#include <vector>

#include "core/util/error.hpp"
#include "daemon/base/ids.hpp"

namespace freshet {

// A value for each neighbour, in one array ordered by ID: the engine walks these many times for each packet.
// Adding or erasing moves the values.
template <class Value>
class PeerMap {
 public:
  using Entry = std::pair<PeerId, Value>;

  Value& add(PeerId peer, Value value = {}) {
    require(!contains(peer), "a peer is added once");
    const auto place = std::ranges::lower_bound(ids_, peer) - ids_.begin();
    ids_.insert(ids_.begin() + place, peer);
    return entries_.emplace(entries_.begin() + place, peer, std::move(value))->second;
  }

  void erase(PeerId peer) {
    const auto place = static_cast<std::ptrdiff_t>(place_of(peer));
    if (place == std::ssize(ids_)) return;
    ids_.erase(ids_.begin() + place);
    entries_.erase(entries_.begin() + place);
  }

  [[nodiscard]] bool contains(PeerId peer) const { return place_of(peer) < size(); }
  [[nodiscard]] const Value& at(PeerId peer) const { return entries_.at(place_of(peer)).second; }
  Value& at(PeerId peer) { return entries_.at(place_of(peer)).second; }
  [[nodiscard]] const Value* find(PeerId peer) const { return contains(peer) ? &at(peer) : nullptr; }
  Value* find(PeerId peer) { return contains(peer) ? &at(peer) : nullptr; }

  [[nodiscard]] std::size_t size() const { return ids_.size(); }
  [[nodiscard]] bool empty() const { return ids_.empty(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }

 private:
  [[nodiscard]] std::size_t place_of(PeerId peer) const {
    return std::ranges::find(ids_, peer) - ids_.begin();
  }

  std::vector<PeerId> ids_;  // Apart, so that a search reads a few cache lines.
  std::vector<Entry> entries_;
};

}  // namespace freshet
