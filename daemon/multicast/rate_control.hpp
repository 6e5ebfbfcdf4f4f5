#pragma once

#include <optional>

#include "daemon/base/peer_map.hpp"

namespace freshet::multicast {

// The share of datagrams lost, over about the last `memory` of them.
class LossAverage {
 public:
  explicit LossAverage(double memory) : memory_(memory) {}

  void add(double expected, double lost);
  [[nodiscard]] bool is_empty() const { return expected_ == 0; }
  [[nodiscard]] double share() const { return expected_ > 0 ? lost_ / expected_ : 0; }

 private:
  double memory_;
  double expected_ = 0;
  double lost_ = 0;
};

// Finds a stream's rate, in datagrams a second, from what its listeners report. It is additive increase and
// multiplicative decrease with a small step (general AIMD), so it
// keeps a link full and takes about a TCP connection's share of it. docs/imaging.md gives the rules.
class RateControl {
 public:
  // The datagrams between two reports of one listener.
  struct Sample {
    std::uint64_t first_sequence = 0;
    double expected = 0;
    double lost = 0;
    Duration span{};      // Over which they came.
    Duration delay{};     // Of a round trip, without the queue on the way back.
    Duration queueing{};  // Of that.

    [[nodiscard]] double delivery_rate() const;
  };

  // What the sender did since the last call.
  struct Round {
    std::uint64_t next_sequence = 0;
    bool was_limited = false;    // By this rate, and by nothing else.
    bool was_blocked = false;    // By the queue of its own interface.
    bool is_unanswered = false;  // No listener has reported for long.
  };

  [[nodiscard]] double rate() const { return rate_; }
  // The typical listener's loss that does not depend on the rate.
  [[nodiscard]] double random_loss() const;

  void on_sample(Instant now, PeerId listener, const Sample& sample);
  void forget(PeerId listener) { listeners_.erase(listener); }
  void advance(Instant now, const Round& round);
  // For when the cause of a low rate has gone.
  void restart_if_slow() {
    if (rate_ < kInitialRate) *this = {};
  }

 private:
  // 35 Mbit/s. It rises by half with each report, until the first congestion.
  static constexpr double kInitialRate = 3000;
  static constexpr double kLossMemory = 8000;

  struct Listener {
    Sample latest;
    LossAverage loss{kLossMemory};
    LossAverage loss_without_queue{kLossMemory};
    std::optional<Instant> congested;
    double delivery_rate = 0;  // Then.
  };

  void decrease(Instant now, std::uint64_t next_sequence, double to);
  void follow_interface(Instant now, const Round& round);
  [[nodiscard]] Sample median_by(auto order) const;
  void increase(Instant now, Duration elapsed);

  double rate_ = kInitialRate;
  PeerMap<Listener> listeners_;
  std::optional<Instant> last_decrease_;
  std::uint64_t recovery_sequence_ = 0;  // Earlier datagrams were sent before it.
  std::optional<Instant> last_round_;
  std::optional<std::pair<Instant, std::uint64_t>> blocked_since_;  // And the sequence number then.
  bool had_queue_ = false;                                          // At the last congestion.
  bool has_news_ = false;
};

}  // namespace freshet::multicast
