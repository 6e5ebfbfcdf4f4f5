#pragma once

#include <map>

#include "daemon/net/wire.hpp"

namespace freshet::node {

// How far each peer of a share has come, at first hand or on a neighbour's word. It is only ever shown to
// people, so a liar can mislead them but not the transfer. It does no I/O.
class Roster {
 public:
  static constexpr std::size_t kMaxEntries = 4096;
  static constexpr std::size_t kMaxFromOneSource = 256;

  struct Entry {
    Endpoint address;
    std::uint64_t blocks = 0;
    Instant heard{};
    std::optional<NodeId> source;  // Empty if the peer itself said so.
  };

  void observe(Instant now, const net::Progress& neighbour);
  void hear(Instant now, const NodeId& source, const net::Progress& other);
  // With all that it has said of others.
  void forget(const NodeId& node);

  [[nodiscard]] const std::map<NodeId, Entry>& entries() const { return entries_; }

 private:
  std::map<NodeId, Entry> entries_;
};

}  // namespace freshet::node
