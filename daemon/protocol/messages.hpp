// What swarm engines tell each other. Parsed, but not yet trusted.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/coding/coder.hpp"
#include "core/coding/subspace.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::protocol {

// The most requests, and the most offers, that are open in one direction of a connection. With default
// blocks that is 130 MB, or 10 ms of 100 GbE.
inline constexpr std::size_t kMaxOpenRequests = 2048;

// With the cap above, these keep an update within the limit on a message.
inline constexpr std::size_t kMaxHoldingsPerUpdate = 2048;
inline constexpr std::size_t kMaxOfferedCoefficients = 16384;
inline constexpr std::size_t kMaxCredits = 64;

struct PeerState {
  std::uint32_t ready_generations = 0;  // It can check and store those below this.
  bool is_complete = false;             // It wants nothing more.
  bool is_origin = false;               // A seed: its offers are of what the swarm lacks.
  bool codes_only = false;              // It prefers to send combinations.
  bool imports = false;                 // It takes a share of what its zone gets from the zone upstream.
  bool wants_confirmations = false;     // A seed that is to leave: its offers are deposits.
  bool is_selective = false;  // It wants only some blocks, or wants them in order, so it takes no offers.

  friend bool operator==(const PeerState&, const PeerState&) = default;
};

// Generations that are held in full, and checked.
struct Run {
  Generation first{};
  std::uint32_t count = 0;

  friend bool operator==(const Run&, const Run&) = default;
};

inline void extend_runs(std::vector<Run>& runs, Generation generation) {
  if (runs.empty() || raw(runs.back().first) + runs.back().count != raw(generation))
    runs.push_back({generation});
  ++runs.back().count;
}

// All that a peer holds of any other generation. It replaces what the peer said before.
struct Holding {
  Generation generation{};
  std::uint32_t rank = 0;
  BlockMask sources;
  bool sources_only = false;  // Decoding failed, so it wants no combinations.

  friend bool operator==(const Holding&, const Holding&) = default;
};

struct SourceBlock {
  std::uint32_t within = 0;  // Its generation.

  friend bool operator==(const SourceBlock&, const SourceBlock&) = default;
};

using OfferedVector = std::variant<SourceBlock, VectorSeed, Coefficients>;

// A packet that cannot be asked for by name. A request or a decline answers it.
struct Offer {
  OfferId id{};
  Generation generation{};
  OfferedVector vector;

  friend bool operator==(const Offer&, const Offer&) = default;
};

// A payload or a reject answers it.
struct Request {
  RequestId id{};
  Generation generation{};
  std::variant<SourceBlock, VectorSeed, OfferId> packet;

  friend bool operator==(const Request&, const Request&) = default;
};

inline std::uint32_t tag_of(const NodeId& node) { return load_le<std::uint32_t>(node.bytes.data()); }

// To a seed: the node with this tag has uploaded so many good packets to us since the last update.
struct Credit {
  std::uint32_t tag = 0;
  std::uint32_t packets = 0;

  friend bool operator==(const Credit&, const Credit&) = default;
};

// Applied in the order of its members.
struct Update {
  std::optional<PeerState> state;  // When it has changed.
  std::vector<RequestId> rejects;
  std::vector<Run> whole_runs;
  std::vector<Holding> holdings;
  std::vector<OfferId> declines;
  std::vector<Request> requests;
  std::vector<Offer> offers;
  std::vector<Credit> credits;
  std::vector<OfferId> stored_offers;  // Deposits, and
  std::vector<Run> stored_runs;        // whole generations, that are synced to disk.

  friend bool operator==(const Update&, const Update&) = default;
};

}  // namespace freshet::protocol
