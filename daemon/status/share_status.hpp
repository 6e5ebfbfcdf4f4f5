// What a session tells of itself.
#pragma once

#include <vector>

#include "daemon/base/address.hpp"
#include "daemon/base/meter.hpp"
#include "daemon/swarm/config.hpp"

namespace freshet::status {

struct MulticastStatus {
  bool is_sender = false;
  std::optional<Endpoint> group;  // While it is heard.
  std::uint64_t bytes = 0;        // Sent, or received and of use.
  double bytes_per_second = 0;
  double loss = 0;                 // The share of datagrams: at a sender, its typical listener's.
  std::uint64_t repair_bytes = 0;  // These two of a sender. Only neighbours count as listeners.
  std::size_t listeners = 0;
};

struct ShareStatus {
  std::optional<std::uint64_t> total_bytes;  // Known once the header has come.
  std::uint64_t held_bytes = 0;              // Coded packets count as the blocks they will yield.
  std::uint64_t found_bytes = 0;             // Of those held, which were on disk before.
  std::uint32_t manifest_parts = 0;
  std::size_t peers = 0;
  std::size_t peers_in_need = 0;
  Duration time_without_progress{};
  bool waits_for_disk = false;
  bool is_queued = false;         // Its store is closed until its turn comes.
  bool is_behind_others = false;  // And that is not at once.
  bool is_checking = false;       // What is on disk already.
  bool verified = false;          // Nothing more is needed from peers.
  bool is_last_source = false;    // No neighbour that is still here was whole before this peer.
  bool is_keeper = false;         // A seed may have left, counting on this peer.
  bool has_withdrawn_files = false;
  swarm::Counters counters;
  Traffic traffic;
  std::optional<swarm::Safety> safety;
  std::optional<MulticastStatus> multicast;
};

struct NeighbourStatus {
  NodeId node;
  Endpoint address;
  std::string zone;
  std::uint64_t held_bytes = 0;
  Traffic traffic;
  std::optional<double> multicast_loss;  // If it gets ours.
};

struct ReceiverStatus {
  NodeId node;
  Endpoint address;
  std::uint64_t held_bytes = 0;
  bool is_whole = false;
  Instant heard{};
  bool has_left = false;
  std::string host;
  std::optional<double> multicast_loss;  // If it gets multicast.
};

// How full each stretch of generations is, from 0 to 255. Only a whole stretch is 255.
struct GenerationMap {
  std::uint32_t generations = 0;
  std::uint32_t generations_per_cell = 1;
  std::uint32_t generation_blocks = 0;
  Bytes cells;
};

}  // namespace freshet::status
