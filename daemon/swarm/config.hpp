#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "daemon/base/rate_limit.hpp"
#include "daemon/protocol/zone.hpp"

namespace freshet::swarm {

enum class Coding {
  kAdaptive,  // Source blocks where they are as useful as coded packets.
  kDense,     // Every packet is a fresh combination, as in the papers.
};

struct Config {
  NodeId node;
  protocol::ZoneId zone{};
  Coding coding = Coding::kAdaptive;
  bool holds_everything = false;  // A seed: it wants nothing, and places the first copy in the swarm.
  bool is_selective = false;      // It wants only the manifest's selection, or wants it in order.
  bool is_in_order = false;  // The latter. Few generations are ready at a time, so their checks cannot wait.
  bool awaits_commit = false;  // Neighbours hear that it is complete only after Engine::on_committed.
  std::size_t receive_bytes = std::size_t{64} << 20;  // Asked for and not yet checked.
  std::size_t send_bytes = std::size_t{48} << 20;     // Being made or sent.
  std::size_t parallel_jobs = 2;                      // Checks, and decodes, that can usefully overlap.
  RateLimit* up_limit = nullptr;                      // These two outlive the engine.
  RateLimit* down_limit = nullptr;
  // For a seed with a whole manifest: it deposits packets until the others could finish without so many.
  std::optional<std::size_t> losses_to_survive;
};

struct Safety {
  bool is_safe = false;
  std::uint64_t assured_blocks = 0;  // The rank that the worst losses would leave, over all generations.
  std::uint64_t needed_blocks = 0;
  std::size_t keepers = 0;  // Neighbours with different IDs.
};

struct Counters {
  std::uint64_t packets_received = 0;
  std::uint64_t packets_coded = 0;      // Of those received.
  std::uint64_t packets_useless = 0;    // Came too late to add anything.
  std::uint64_t packets_rejected = 0;   // Failed the check, or were waiting when their sender did.
  std::uint64_t packets_discarded = 0;  // Passed, but their generation decoded to wrong digests.
  std::uint64_t packets_sent = 0;
  std::uint64_t offers_refused = 0;      // By this peer.
  std::uint64_t packets_from_group = 0;  // Of those received. They have matched their digests.
  std::uint64_t group_forgeries = 0;     // Of those rejected.
};

}  // namespace freshet::swarm
