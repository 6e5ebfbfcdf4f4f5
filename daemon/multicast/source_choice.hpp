#pragma once

#include <functional>
#include <optional>

#include "daemon/base/ids.hpp"

namespace freshet::multicast {

// Decides whether a listener takes its blocks from the group, the swarm or both. The two share its downlink,
// and the group does not yield, so a block from the swarm may cost several from the group. But no group is
// trusted: it keeps the swarm waiting only while it delivers about as fast.
class SourceChoice {
 public:
  // Since the listener joined.
  struct Totals {
    std::uint64_t group_blocks = 0;  // That were wanted, and matched their digests.
    std::uint64_t swarm_blocks = 0;
    std::uint64_t datagrams = 0;  // That were sent,
    std::uint64_t lost = 0;       // and of those, lost
    std::uint64_t abandoned = 0;  // or never used.
  };

  enum class Verdict { kGroupAlone, kBoth, kLeaveGroup };

  // Whether one neighbour has more than so many blocks that we lack.
  using SwarmHasOver = std::function<bool(std::uint64_t blocks)>;

  // A group that is heard has the downlink to itself for the time of `grace`, while the manifest comes.
  SourceChoice(Instant now, Duration grace)
      : last_datagram_(now), grace_end_(now + grace), window_start_(now), review_start_(now) {}

  // Trying the swarm costs datagrams. So a trusted group is not put to that test while it keeps up half of
  // its best rate, once it has passed, or if the listener could not ask for repairs.
  void set_standing(bool is_trusted, bool is_heard) {
    is_trusted_ = is_trusted;
    is_heard_ = is_heard;
  }

  Verdict advance(Instant now, const Totals& totals, bool awaits_repairs, const SwarmHasOver& swarm_has_over);
  [[nodiscard]] bool is_in_grace(Instant now) const { return now < grace_end_; }
  [[nodiscard]] double group_blocks_per_second() const;

 private:
  [[nodiscard]] bool is_mostly_wasted(Instant now);
  [[nodiscard]] bool has_lost_contest(Instant now);

  Totals totals_;
  std::optional<Instant> last_block_;
  Instant last_datagram_;
  Instant grace_end_;
  Instant window_start_;
  Totals at_window_start_;
  std::uint64_t last_window_blocks_ = 0;
  std::uint64_t best_window_blocks_ = 0;
  Instant review_start_;
  Totals at_review_start_;
  Instant swarm_waits_until_{};
  std::uint64_t swarm_window_blocks_ = 0;  // What it gave before that wait.
  Duration swarm_backoff_{};
  bool swarm_won_last_ = false;
  bool is_trusted_ = false;
  bool is_heard_ = true;
};

}  // namespace freshet::multicast
