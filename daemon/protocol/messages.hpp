// What swarm engines tell each other. Parsed, but not yet trusted.
#pragma once

#include <variant>
#include <vector>

#include "core/coding/coder.hpp"
#include "core/coding/subspace.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::protocol {

// A sender never has more offers than this unanswered or undelivered on one connection.
inline constexpr std::size_t kMaxOpenOffers = 512;

// With the cap on offers, these keep an update within the limit on a message.
inline constexpr std::size_t kMaxClaimsPerUpdate = 2048;
inline constexpr std::size_t kMaxOfferedCoefficients = 16384;

inline constexpr std::chrono::milliseconds kMaxUploadTime{60'000};

struct SourceBlock {
  std::uint32_t within = 0;  // Its generation.

  friend bool operator==(const SourceBlock&, const SourceBlock&) = default;
};

using OfferedVector = std::variant<SourceBlock, VectorSeed, Coefficients>;

enum class OfferKind : std::uint8_t {
  kPlain,
  kFirstCopy,  // From a seed, of what the swarm as a whole lacks: to be taken at once.
  kSpare,      // From a seed, of what others have: to be taken where they do not suffice.
  kDeposit,    // From a seed that wants to leave: to be taken at once, and kept on disk.
};

inline bool is_paced_by_seed(OfferKind kind) {
  return kind == OfferKind::kFirstCopy || kind == OfferKind::kDeposit;
}

struct Offer {
  OfferId id{};
  Generation generation{};
  OfferedVector vector;
  OfferKind kind = OfferKind::kPlain;

  friend bool operator==(const Offer&, const Offer&) = default;
};

struct Answer {
  OfferId id{};
  bool accepted = false;

  friend bool operator==(const Answer&, const Answer&) = default;
};

// What a peer holds or has accepted of one generation.
struct Claim {
  Generation generation{};
  std::uint32_t rank = 0;
  BlockMask sources;
  bool sources_only = false;  // Decoding failed, so coded packets are not wanted.
  bool reopened = false;      // The span has shrunk, so earlier refusals no longer hold.
  std::uint32_t awaited = 0;  // So much of the rank, and these of the sources, are accepted but not held.
  BlockMask awaited_sources;

  friend bool operator==(const Claim&, const Claim&) = default;
};

// Generations that are held in full.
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

inline constexpr std::size_t kMaxThanks = 64;
inline std::uint32_t tag_of(const NodeId& node) { return load_le<std::uint32_t>(node.bytes.data()); }

// Applied in the order of its members.
struct Update {
  std::vector<Answer> answers;
  std::vector<OfferId> retractions;  // Accepted offers that cannot be delivered after all.
  std::vector<Claim> claims;
  std::vector<Run> full_runs;
  std::uint32_t ready_generations = 0;  // Offers are welcome for generations below this.
  bool complete = false;                // Wants nothing more.
  bool reopen_all = false;              // Has stalled: forget every refusal.
  std::vector<Offer> offers;
  std::uint32_t receipts = 0;               // Payloads from a seed that have come since the last update.
  std::chrono::milliseconds upload_time{};  // How long the sender's packets take to leave, once accepted.
  std::vector<std::uint32_t> thanks;   // With receipts: the tags of those who have given a good packet since.
  bool wants_confirmations = false;    // From now on, of the next two.
  std::vector<OfferId> stored_offers;  // Deposits, and
  std::vector<Run> stored_runs;        // whole generations, that are synced to disk.

  friend bool operator==(const Update&, const Update&) = default;
};

}  // namespace freshet::protocol
