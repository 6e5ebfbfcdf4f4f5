#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "daemon/manifest/block_set.hpp"
#include "daemon/manifest/manifest.hpp"
#include "daemon/swarm/actions.hpp"
#include "daemon/swarm/claimed_span.hpp"
#include "daemon/swarm/config.hpp"
#include "daemon/swarm/generation_set.hpp"

namespace freshet::swarm {

// A source block, or a full coefficient vector.
using PacketVector = std::variant<SourceBlock, Coefficients>;

struct CodedPacket {
  Coefficients vector;
  CheckedRef payload;
};

// What can be sent of one generation. Zero blocks are left out: everyone has them.
struct Stock {
  bool whole = false;
  BlockMask sendable;  // Match their digests: may be passed on unchanged.
  BlockMask mixable;   // Have passed the homomorphic check too.
  std::span<const CodedPacket> coded;

  [[nodiscard]] std::size_t mixable_rank() const { return mixable.count() + coded.size(); }
};

// What this peer holds and expects: the progressive decoder of every generation. A packet is claimed when
// it is asked for, so the packets held are always independent.
class Inventory {
 public:
  Inventory(const manifest::Manifest& manifest, const Config& config);

  // The manifest now describes this many generations. Returns those of them that have blocks in `found`.
  std::vector<Generation> extend(std::uint32_t generations, const manifest::BlockSet& found);

  [[nodiscard]] std::uint32_t ready() const { return ready_; }
  [[nodiscard]] bool is_complete() const { return whole_.size() == geometry_.generations(); }
  [[nodiscard]] bool is_fully_claimed() const { return blocks_claimed_ == geometry_.blocks(); }
  [[nodiscard]] std::uint64_t blocks_held() const { return blocks_held_; }
  // Of those. They are not chosen, so nothing waits for them.
  [[nodiscard]] std::uint64_t blocks_skipped() const { return blocks_skipped_; }
  [[nodiscard]] const GenerationSet& whole() const { return whole_; }
  [[nodiscard]] std::vector<Generation> unfinished() const;
  // The rank held in each stretch of so many generations.
  [[nodiscard]] std::vector<std::uint64_t> ranks(std::uint32_t stretch) const;
  [[nodiscard]] Stock stock(Generation generation) const;
  // What neighbours are told. Empty for a generation that is whole.
  [[nodiscard]] std::optional<Holding> describe(Generation generation) const;
  [[nodiscard]] bool has_withdrawn() const { return !withdrawn_.empty(); }

  // What is neither held nor claimed.
  struct Lack {
    std::size_t rank = 0;
    BlockMask sources;  // Those that may add to the span.
    bool sources_only = false;
  };
  [[nodiscard]] Lack lack(Generation generation) const;

  // A place in this generation has been reopened, claimed again, and has again come to nothing.
  [[nodiscard]] bool is_contested(Generation generation) const;
  bool would_add(Generation generation, const PacketVector& vector);  // If it is contested.

  // False when the packet would add nothing. Otherwise exactly one of the next three must follow. A vector
  // `is_drawn` if we have expanded it from a seed.
  bool claim(Generation generation, PacketId packet, PacketVector vector, bool is_drawn = false);
  void release(Generation generation, PacketId packet);
  void hold_source(Generation generation, PacketId packet);
  void hold_coded(Generation generation, PacketId packet, CheckedRef payload);

  // Released packets stay claimed until this is called, as each generation costs a whole elimination.
  // Returns the generations that lack more than before.
  std::set<Generation> reopen_released();

  // A held source block has passed the homomorphic check.
  void confirm_source(Generation generation, std::size_t block);

  // The job, once, when every packet of a generation is checked and some are coded.
  std::optional<Decode> start_decode(Generation generation);
  // After a mismatch the coded packets are dropped, and only source blocks are accepted.
  void finish_decode(Generation generation, bool digests_matched);

  // These blocks have changed on disk or are gone, and are never sent again.
  void withdraw(Generation generation, const BlockMask& blocks) { withdrawn_[generation] |= blocks; }

 private:
  struct Partial {
    ClaimedSpan claimed;
    BlockMask spanned_sources;  // Claimed, or found to lie in the span.
    BlockMask stored;
    BlockMask confirmed;
    std::vector<CodedPacket> coded;
    std::map<PacketId, PacketVector> expected;
    std::optional<PacketId> first_retaken;  // Packet IDs rise, so later ones were claimed after it.
    bool reopened = false;
    bool contested = false;
    bool decoding = false;
    bool sources_only = false;
  };

  BlockMask skip_unchosen(Generation generation);
  Partial& open(Generation generation);
  Partial& begin(Generation generation, const BlockMask& held);
  void recompute_claims(Partial& partial);
  void make_whole(Generation generation);

  const manifest::Manifest& manifest_;
  manifest::Geometry geometry_;
  bool holds_everything_;
  bool is_selective_;
  std::uint32_t ready_ = 0;
  GenerationSet whole_;
  std::unordered_map<Generation, Partial> partial_;  // Neither whole nor untouched.
  std::set<Generation> released_;
  std::map<Generation, BlockMask> withdrawn_;
  std::uint64_t blocks_claimed_ = 0;
  std::uint64_t blocks_held_ = 0;
  std::uint64_t blocks_skipped_ = 0;
};

}  // namespace freshet::swarm
